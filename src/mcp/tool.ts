import type { CallToolResult, McpServer, ServerContext, ToolAnnotations } from '@modelcontextprotocol/server';
import type * as z from 'zod';
import { problemOf } from '../system/errors.ts';
import type { Notice, Operation, ProgressEvent } from '../system/operation.ts';
import { inWords, withoutRepeatedNotices } from '../system/operation.ts';

interface Tool<Input extends z.ZodObject> {
  description: string;
  /** `destructive` tools may lose data, so a client can ask the user first. */
  effect: keyof typeof ANNOTATIONS;
  input: Input;
  run: (input: z.output<Input>, operation: Operation) => Promise<object>;
}

const ANNOTATIONS = {
  reads: { readOnlyHint: true, destructiveHint: false },
  changes: { readOnlyHint: false, destructiveHint: false },
  destructive: { readOnlyHint: false, destructiveHint: true },
} satisfies Record<string, ToolAnnotations>;

/** Adds a tool whose result is JSON with the call's notices, and whose failure has the same shape as under `--json`. */
export function addTool<Input extends z.ZodObject>(server: McpServer, name: string, tool: Tool<Input>): void {
  const inputSchema: z.ZodObject = tool.input;
  const config = { description: tool.description, inputSchema, annotations: ANNOTATIONS[tool.effect] };
  server.registerTool(name, config, async (input, context) => {
    const notices: Notice[] = [];
    const report = progressReporter(context);
    const onEvent = (event: ProgressEvent) => {
      if (event.type === 'notice') notices.push(event);
      report(event);
    };
    try {
      const operation = withoutRepeatedNotices({ signal: context.mcpReq.signal, onEvent });
      const result = await tool.run(input as z.output<Input>, operation);
      return asResult({ ...result, notices });
    } catch (error) {
      return { ...asResult({ error: problemOf(error), notices }), isError: true };
    }
  });
}

function asResult(value: Record<string, unknown>): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value, null, 2) }], structuredContent: value };
}

/** A build can take longer than the client's time-out. Progress notifications reset that time-out. */
function progressReporter({ mcpReq }: ServerContext): (event: ProgressEvent) => void {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return (event) => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress, message: inWords(event).trim() };
    // This fails if the client has disconnected, and then the call's signal aborts anyway.
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
}
