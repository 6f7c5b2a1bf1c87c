import type { Command } from 'commander';
import { define, examples } from '../define.ts';

export function registerSnapshot(sandbox: Command): void {
  const snapshot = sandbox
    .command('snapshot')
    .description("Save and restore the data in a sandbox's volumes")
    .addHelpText(
      'after',
      examples(['ktrdr sandbox snapshot save seeded', 'ktrdr sandbox create fix --data-from seeded']),
    );

  define(snapshot, 'save <name>', {
    description: "Save a copy of the sandbox's volumes, for any sandbox of the project to use",
    examples: ['ktrdr sandbox snapshot save before-migration'],
    onSandbox: true,
    load: async () => (await import('./commands.ts')).saveCommand,
  }).option('-f, --force', 'replace a snapshot of the same name');

  define(snapshot, 'restore <name>', {
    description: "Replace the sandbox's data with a snapshot's",
    examples: ['ktrdr sandbox snapshot restore before-migration'],
    onSandbox: true,
    load: async () => (await import('./commands.ts')).restoreCommand,
  }).option('-f, --force', "don't ask");

  define(snapshot, 'list', {
    description: "List the project's snapshots",
    examples: ['ktrdr sandbox snapshot list'],
    onSandbox: true,
    load: async () => (await import('./commands.ts')).listCommand,
  });

  define(snapshot, 'delete <name>', {
    description: 'Delete a snapshot',
    examples: ['ktrdr sandbox snapshot delete before-migration'],
    onSandbox: true,
    load: async () => (await import('./commands.ts')).deleteCommand,
  }).option('-f, --force', "don't ask, and succeed also when there is none of that name");
}
