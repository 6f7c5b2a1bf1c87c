import type { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { findSnapshotOwner } from '../sandbox/find.ts';
import { deleteSnapshot, listSnapshots, restoreSnapshot, saveSnapshot } from '../sandbox/snapshots/index.ts';
import { KtrdrError } from '../system/errors.ts';
import { onSandbox, sandboxOf } from './inputs.ts';
import { addTool } from './tool.ts';

const ACTIONS = { save: saveSnapshot, restore: restoreSnapshot };

export function addSnapshotTool(server: McpServer): void {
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
      return ACTIONS[action](await sandboxOf(input, operation), { name, ...operation });
    },
  });
}
