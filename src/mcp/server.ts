import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { downAll, pruneMerged } from '../orchestrator/clean-up.ts';
import { createSandbox, failedFirstStart } from '../sandbox/create.ts';
import { destroy } from '../sandbox/destroy.ts';
import { down } from '../sandbox/down.ts';
import { exec } from '../sandbox/exec.ts';
import { findRecord, findSandbox, findSnapshotOwner } from '../sandbox/find.ts';
import { initSandbox } from '../sandbox/init.ts';
import { describeSandboxes } from '../sandbox/list.ts';
import { type LogLine, streamLogs } from '../sandbox/logs.ts';
import { overview } from '../sandbox/overview.ts';
import { prune } from '../sandbox/prune.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { restart } from '../sandbox/restart.ts';
import { deleteSnapshot, listSnapshots, restoreSnapshot, saveSnapshot } from '../sandbox/snapshots/index.ts';
import { sandboxStatus } from '../sandbox/status.ts';
import { switchTo } from '../sandbox/switch.ts';
import { syncFiles } from '../sandbox/sync.ts';
import { up } from '../sandbox/up.ts';
import { stopUsing, useSandbox } from '../sandbox/use.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { Calls } from './calls.ts';
import { addTool, addWaitTool, type ToolServer } from './tool.ts';

const IDENTITY = { name: 'ktrdr', version: manifest.version };
const INSTRUCTIONS =
  "A sandbox is a git worktree with its own running copy of the project's Docker Compose stack: its own ports, volumes and images. " +
  'Get one for a branch with switch, edit the files under its path, and reach its services at the URLs that status returns.';

/** Leaves a margin below the 60 s after which clients cancel a request. */
const DEFAULT_WAIT_SECONDS = 45;

/** Serves on stdin and stdout until stdin ends or the signal aborts. Either cancels the calls that still run. */
export function serveMcp(signal: AbortSignal, waitSeconds = DEFAULT_WAIT_SECONDS): void {
  const calls = new Calls(waitSeconds);
  const serving = serveStdio(() => {
    const server = { mcp: new McpServer(IDENTITY, { instructions: INSTRUCTIONS }), calls };
    addTools(server);
    addWaitTool(server);
    return server.mcp;
  });
  process.stdin.once('end', () => calls.cancelAll());
  signal.addEventListener('abort', () => {
    calls.cancelAll();
    void serving.close();
  });
}

/** Output goes into a model's context window, so it is truncated. */
const MAX_CHARS = 20_000;

/** The base input schema of every tool that acts on one sandbox. */
const onSandbox = z.strictObject({
  sandbox: z
    .string()
    .optional()
    .describe("A sandbox's name or id. Default: the one that the server was started in."),
});

const hooks = z
  .boolean()
  .optional()
  .describe("False skips the project's hooks. Those on the host are refused in an untrusted sandbox.");

const cwd = z.string().optional().describe('A folder of the project. Default: where the server was started.');
const base = z.string().optional().describe('Where a new branch starts. Default: HEAD.');
const dataFrom = z
  .string()
  .optional()
  .describe('Start with a copy of the data of "main", a snapshot or a sandbox.');

function addTools(server: ToolServer): void {
  addTool(server, 'switch', {
    description:
      "Get the sandbox for a branch or a pull request, and start it. It is created, or adopted from an existing worktree, if need be. Edit files under the result's path.",
    effect: 'changes',
    input: z.strictObject({
      target: z.string().describe('A branch, new or not, "origin/BRANCH", "pr:N" or a sandbox.'),
      base,
      dataFrom,
      cwd,
      up: z.boolean().optional().describe("False doesn't start it."),
      hooks,
    }),
    run: async (input, operation) => {
      const { sandbox, ...switched } = await switchTo({ ...input, ...operation });
      return { ...switched, sandbox: sandbox ? await sandboxStatus(sandbox, operation) : null };
    },
  });

  addTool(server, 'init', {
    description: 'Make an existing worktree or clone a sandbox, with its own ports and data.',
    effect: 'changes',
    input: z.strictObject({ cwd, name: z.string().optional().describe("Default: the folder's."), dataFrom }),
    run: async (input, operation) =>
      sandboxStatus((await initSandbox({ ...input, ...operation })).sandbox, operation),
  });

  addTool(server, 'create', {
    description:
      "Create a sandbox: a git worktree with its own ports and data. Edit files under the result's path.",
    effect: 'changes',
    input: z.strictObject({
      name: z.string(),
      branch: z
        .string()
        .optional()
        .describe('A branch to check out or create. Default: the branch of that name, or a new one.'),
      base,
      dataFrom,
      cwd,
      up: z.boolean().default(false).describe('Start it too.'),
      hooks,
    }),
    run: async ({ up: start, ...input }, operation) => {
      const sandbox = await createSandbox({ ...input, ...operation });
      try {
        return await sandboxStatus(
          start ? await up(sandbox, { hooks: input.hooks, ...operation }) : sandbox,
          operation,
        );
      } catch (error) {
        throw failedFirstStart(sandbox, error);
      }
    },
  });

  addTool(server, 'up', {
    description:
      "Start a sandbox's stack as its files now describe it, and wait until it serves. Safe to repeat.",
    effect: 'changes',
    input: onSandbox.extend({
      build: z.boolean().optional().describe('Rebuild images.'),
      hooks,
      timeoutSeconds: z.number().positive().optional().describe('Default: 120.'),
    }),
    run: async (input, operation) =>
      sandboxStatus(await up(await sandboxOf(input, operation), { ...input, ...operation }), operation),
  });

  addTool(server, 'down', {
    description: "Stop a sandbox's stack. Its files and named volumes stay.",
    effect: 'changes',
    input: onSandbox.extend({
      scope: z
        .enum(['all', 'others'])
        .optional()
        .describe("Stop all of the repository's sandboxes, or all but this one."),
    }),
    run: async ({ scope, ...input }, operation) => {
      if (!scope) return sandboxStatus(await down(await sandboxOf(input, operation), operation), operation);
      if (scope === 'all' && input.sandbox !== undefined)
        throw new KtrdrError('usage', '"all" takes no sandbox', {
          hint: 'To leave it running, use "others".',
        });
      const except = scope === 'others' ? (input.sandbox ?? true) : undefined;
      return { sandboxes: await describeSandboxes(await downAll({ except, ...operation }), operation) };
    },
  });

  addTool(server, 'restart', {
    description:
      "Restart a sandbox's services, and wait until they serve. Changed Compose files and variables need up.",
    effect: 'changes',
    input: onSandbox.extend({ services: z.array(z.string()).optional().describe('Default: all.') }),
    run: async (input, operation) =>
      sandboxStatus(await restart(await sandboxOf(input, operation), { ...input, ...operation }), operation),
  });

  addTool(server, 'sync', {
    description:
      "Bring changed .env and other ignored files over from the main checkout. The sandbox's own edits stay.",
    effect: 'changes',
    input: onSandbox,
    run: async (input, operation) => ({
      files: await syncFiles(await sandboxOf(input, operation), operation),
    }),
  });

  addTool(server, 'use', {
    description:
      "Give a sandbox the project's real ports too, for OAuth callbacks. The main checkout's tools then reach its data.",
    effect: 'destructive',
    input: onSandbox.extend({ off: z.boolean().optional().describe('Free the real ports instead.') }),
    run: async ({ off, ...input }, operation) => {
      if (off) return { sandboxes: await describeSandboxes(await stopUsing(operation), operation) };
      const sandbox = await sandboxOf(input, operation);
      await useSandbox(sandbox, operation);
      return sandboxStatus(sandbox, operation);
    },
  });

  addTool(server, 'prune', {
    description:
      'Remove what deleted sandboxes left, or with merged, destroy those of one project whose branch is merged.',
    effect: 'destructive',
    input: z.strictObject({
      merged: z.boolean().optional(),
      cwd,
      dryRun: z.boolean().optional().describe('Only list them.'),
      hooks,
    }),
    run: async ({ merged, ...input }, operation) => ({
      sandboxes: await (merged ? pruneMerged : prune)({ ...input, ...operation }),
    }),
  });

  addTool(server, 'destroy', {
    description:
      'Remove a sandbox with its data and its folder. Uncommitted work is rescued to a git ref, and the branch stays.',
    effect: 'destructive',
    input: z.strictObject({
      sandbox: z.string().describe("The sandbox's name or id."),
      keepWorktree: z.boolean().optional().describe("Don't delete the folder."),
      hooks,
    }),
    run: async ({ sandbox, ...input }, operation) =>
      destroy(await findRecord({ name: sandbox, ...operation }), { ...input, ...operation }),
  });

  addTool(server, 'snapshot', {
    description:
      "Save a sandbox's volumes under a name, restore them (which replaces its data), or list or delete its project's snapshots.",
    effect: 'destructive',
    input: onSandbox.extend({
      action: z.enum(['save', 'restore', 'list', 'delete']),
      name: z.string().optional().describe("The snapshot's name. Not needed for list."),
    }),
    run: async ({ action, name, ...input }, operation) => {
      const project = () => findSnapshotOwner({ name: input.sandbox, ...operation });
      if (action === 'list') return { snapshots: await listSnapshots(await project(), operation) };
      if (name === undefined)
        throw new KtrdrError('usage', `${action} needs a name`, { hint: 'Add "name".' });
      if (action === 'delete') return deleteSnapshot(await project(), { name, ...operation });
      const copy = action === 'save' ? saveSnapshot : restoreSnapshot;
      return copy(await sandboxOf(input, operation), { name, ...operation });
    },
  });

  addTool(server, 'list', {
    description: "List every project's sandboxes, with their branch, status, ports and unmerged work.",
    effect: 'reads',
    input: z.strictObject({}),
    run: (_, operation) => overview(operation),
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
      const sandbox = await sandboxOf(input, operation);
      const limits = { timeoutMs: timeoutSeconds * 1000, signal: operation.signal };
      // With `onLine`, only the end of the output is kept in memory.
      const options = { ...limits, input: stdin, onLine: () => {} };
      const { status, stdout, stderr } = await exec(sandbox, service, command, options);
      return { status, stdout: lastPart(stdout), stderr: lastPart(stderr) };
    },
  });
}

function lastPart(text: string): string {
  return text.length > MAX_CHARS ? `[earlier output left out]\n${text.slice(-MAX_CHARS)}` : text;
}

function sandboxOf(input: z.output<typeof onSandbox>, operation: Operation): Promise<Sandbox> {
  return findSandbox({ name: input.sandbox, ...operation });
}
