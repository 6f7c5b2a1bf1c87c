import type { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { exec } from '../sandbox/exec.ts';
import { listSandboxes } from '../sandbox/list.ts';
import { type LogLine, streamLogs } from '../sandbox/logs.ts';
import { sandboxStatus } from '../sandbox/status.ts';
import { addTool, onSandbox, sandboxOf } from './tool.ts';

/** Output goes into a model's context window, so it is truncated. */
const MAX_CHARS = 20_000;

export function addInspectionTools(server: McpServer): void {
  addTool(server, 'list', {
    description: "List every project's sandboxes, with their branch, status and ports.",
    effect: 'reads',
    input: z.strictObject({}),
    run: async (_, operation) => ({ sandboxes: await listSandboxes(operation) }),
  });

  addTool(server, 'status', {
    description: "Show each of a sandbox's services with its state, health and URL.",
    effect: 'reads',
    input: onSandbox,
    run: async (input, operation) => sandboxStatus(await sandboxOf(input, operation), operation),
  });

  addTool(server, 'logs', {
    description: "Read the last lines of a sandbox's logs.",
    effect: 'reads',
    input: onSandbox.extend({
      services: z.array(z.string()).optional().describe('Default: all.'),
      tail: z.int().min(1).max(1000).default(100).describe('Lines from each container.'),
    }),
    run: async (input, operation) => {
      let logs = '';
      const onLine = ({ source, text }: LogLine) => {
        logs = lastPart(`${logs}${source} | ${text}\n`);
      };
      await streamLogs(await sandboxOf(input, operation), { ...input, ...operation, onLine });
      return { logs };
    },
  });

  addTool(server, 'exec', {
    description: "Run a program in one of a sandbox's services. The command is not run through a shell.",
    effect: 'destructive',
    input: onSandbox.extend({
      service: z.string(),
      command: z.array(z.string()).min(1).describe('The program and its arguments.'),
      stdin: z.string().optional(),
      timeoutSeconds: z
        .number()
        .positive()
        .max(3600)
        .default(120)
        .describe('How long to wait. After that the status is 137, and the program may still be running.'),
    }),
    run: async ({ service, command, stdin, timeoutSeconds, ...input }, operation) => {
      // With `onLine`, only the end of the output is kept in memory.
      const options = {
        input: stdin,
        timeoutMs: timeoutSeconds * 1000,
        signal: operation.signal,
        onLine: () => {},
      };
      const { status, stdout, stderr } = await exec(
        await sandboxOf(input, operation),
        service,
        command,
        options,
      );
      return { status, stdout: lastPart(stdout), stderr: lastPart(stderr) };
    },
  });
}

function lastPart(text: string): string {
  return text.length > MAX_CHARS ? `[earlier output left out]\n${text.slice(-MAX_CHARS)}` : text;
}
