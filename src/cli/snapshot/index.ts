import type { Command } from 'commander';
import { define, examples } from '../define.ts';

const loader = (verb: keyof typeof import('./commands.ts')) => async () => ({
  run: (await import('./commands.ts'))[verb],
});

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
    load: loader('save'),
  }).option('-f, --force', 'replace a snapshot of the same name');

  define(snapshot, 'restore <name>', {
    description: "Replace the sandbox's data with a snapshot's",
    examples: ['ktrdr sandbox snapshot restore before-migration'],
    onSandbox: true,
    load: loader('restore'),
  }).option('-f, --force', "don't ask");

  define(snapshot, 'list', {
    description: "List the project's snapshots",
    examples: ['ktrdr sandbox snapshot list'],
    onSandbox: true,
    load: loader('list'),
  });

  define(snapshot, 'delete <name>', {
    description: 'Delete a snapshot',
    examples: ['ktrdr sandbox snapshot delete before-migration'],
    onSandbox: true,
    load: loader('remove'),
  }).option('-f, --force', "don't ask, and succeed also when there is none of that name");
}
