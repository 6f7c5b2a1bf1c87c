import { type SyncedFile, syncFiles } from '../../sandbox/sync.ts';
import { paint, printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

const OUTCOME_TEXT = {
  added: 'Added',
  updated: 'Updated',
  conflict: "Changed on both sides, so the sandbox's version stays",
  withheld: 'Withheld, as the sandbox is untrusted',
};

export async function syncCommand(terminal: Terminal): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const files = await syncFiles(sandbox, terminal.operation);
  const has = (...outcomes: string[]) => files.some(({ outcome }) => outcomes.includes(outcome));
  terminal.result(files, () => [
    ...(files.length > 0
      ? files.map(describe)
      : ["Nothing has changed in the main checkout's ignored files"]),
    ...(has('conflict') ? [`The main checkout's versions are in ${sandbox.mainPath}`] : []),
    ...(has('withheld')
      ? [`To get the rest, run 'ktrdr sandbox trust --sandbox ${sandbox.name}', and sync again.`]
      : []),
    ...(has('added', 'updated')
      ? [
          `'ktrdr up ${sandbox.name}' applies new variables, and 'ktrdr sandbox restart' has services read files again.`,
        ]
      : []),
  ]);
}

function describe({ path, outcome, variables }: SyncedFile): string {
  const colour = outcome === 'added' || outcome === 'updated' ? 'green' : 'yellow';
  return `${paint(colour, `${OUTCOME_TEXT[outcome]}:`)} ${printable(path + (variables ? ` (${variables.join(', ')})` : ''))}`;
}
