import type { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { createSandbox, failedFirstStart } from '../sandbox/create.ts';
import { destroy } from '../sandbox/destroy.ts';
import { down } from '../sandbox/down.ts';
import { findRecord, findSnapshotOwner } from '../sandbox/find.ts';
import { deleteSnapshot, listSnapshots, restoreSnapshot, saveSnapshot } from '../sandbox/snapshots/index.ts';
import { sandboxStatus } from '../sandbox/status.ts';
import { up } from '../sandbox/up.ts';
import { KtrdrError } from '../system/errors.ts';
import { addTool, onSandbox, sandboxOf } from './tool.ts';

export function addLifecycleTools(server: McpServer): void {
  addTool(server, 'create', {
    description:
      "Create a sandbox: a git worktree with its own ports and data. Edit files under the result's path.",
    effect: 'changes',
    input: z.strictObject({
      name: z.string(),
      branch: z
        .string()
        .optional()
        .describe('A branch to check out or create. Default: one named after the sandbox.'),
      base: z.string().optional().describe('Where a new branch starts. Default: HEAD.'),
      dataFrom: z
        .string()
        .optional()
        .describe('Start with a copy of the data of "main", a snapshot or a sandbox.'),
      cwd: z.string().optional().describe('A folder of the project. Default: where the server was started.'),
      up: z.boolean().default(false).describe('Start it too.'),
    }),
    run: async ({ up: start, ...input }, operation) => {
      const sandbox = await createSandbox({ ...input, ...operation });
      try {
        return await sandboxStatus(start ? await up(sandbox, operation) : sandbox, operation);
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
      timeoutSeconds: z.number().positive().optional().describe('Default: 120.'),
    }),
    run: async (input, operation) =>
      sandboxStatus(await up(await sandboxOf(input, operation), { ...input, ...operation }), operation),
  });

  addTool(server, 'down', {
    description: "Stop a sandbox's stack. Its files and named volumes stay.",
    effect: 'changes',
    input: onSandbox,
    run: async (input, operation) =>
      sandboxStatus(await down(await sandboxOf(input, operation), operation), operation),
  });

  addTool(server, 'destroy', {
    description:
      'Remove a sandbox with its data and its folder. Uncommitted work is rescued to a git ref, and the branch stays.',
    effect: 'destructive',
    input: z.strictObject({
      sandbox: z.string().describe("The sandbox's name or id."),
      keepWorktree: z.boolean().optional().describe("Don't delete the folder."),
    }),
    run: async ({ sandbox, keepWorktree }, operation) =>
      destroy(await findRecord({ name: sandbox, ...operation }), { keepWorktree, ...operation }),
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
}
