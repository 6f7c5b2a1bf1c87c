import type { CallToolResult, McpServer, ServerContext, ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { inWords, type Operation } from '../system/operation.ts';
import type { Calls, Reply } from './calls.ts';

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

export interface ToolServer {
  mcp: McpServer;
  calls: Calls;
}

/** Adds a tool whose result is JSON with the call's notices, and whose failure has the same shape as under `--json`. */
export function addTool<Input extends z.ZodObject>(
  { mcp, calls }: ToolServer,
  name: string,
  tool: Tool<Input>,
): void {
  const inputSchema: z.ZodObject = tool.input;
  const config = { description: tool.description, inputSchema, annotations: ANNOTATIONS[tool.effect] };
  mcp.registerTool(name, config, async (input, context) => {
    const work = (operation: Operation) => tool.run(input as z.output<Input>, operation);
    return asResult(await calls.start(work, asOperation(context)));
  });
}

export function addWaitTool({ mcp, calls }: ToolServer): void {
  const config = {
    description:
      'Wait for the result of a call that returned {"running": true}. Repeat it while that is its answer.',
    inputSchema: z.strictObject({
      call: z.int().describe('The number that the call returned.'),
      cancel: z.boolean().optional().describe('Stop the call instead.'),
    }),
    annotations: ANNOTATIONS.changes,
  };
  mcp.registerTool('wait', config, async (input, context) =>
    asResult(await calls.wait(input, asOperation(context))),
  );
}

function asResult({ value, isError }: Reply): CallToolResult {
  return {
    content: [{ type: 'text', text: JSON.stringify(value, null, 2) }],
    structuredContent: value,
    isError,
  };
}

/** A request's cancellation, and its progress notifications if the client asked for them. */
function asOperation({ mcpReq }: ServerContext): Operation {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return {
    signal: mcpReq.signal,
    onEvent(event) {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress, message: inWords(event).trim() };
      // This fails if the client has disconnected, and then the call's signal aborts anyway.
      mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
    },
  };
}
