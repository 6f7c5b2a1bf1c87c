import type { DiffFile } from '../../git/diff.ts';
import { type DiffSection, runDiff, runPatch } from '../../orchestrator/diff.ts';
import { lineCounts } from '../../orchestrator/record/format.ts';
import { runStatus } from '../../orchestrator/status.ts';
import { plural, visible } from '../../system/text.ts';
import { type Colour, paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';

const COLOURS: [RegExp, Colour][] = [
  [/^(diff |--- (a\/|\/dev)|\+\+\+ (b\/|\/dev))/, 'bold'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
];

export async function diffCommand(
  terminal: Terminal,
  name: string | undefined,
  { task, stat }: { task?: string; stat?: boolean },
): Promise<void> {
  const { id: run } = await runStatus({ run: name, sandbox: terminal.sandboxName, ...terminal.operation });
  const sections: (DiffSection & { patch?: string })[] = (await runDiff({ run, task })).sections;
  for (const section of stat ? [] : sections) section.patch = (await runPatch({ run, ...section })).patch;
  if (sections.length === 0)
    terminal.log(`${task === undefined ? `Run ${run}` : 'The task'} has changed nothing.`);
  terminal.result({ sections }, () =>
    sections.flatMap(({ title, files, patch }, index) => [
      ...(index > 0 ? [''] : []),
      paint('yellow', visible(`# ${title}: ${plural(files.length, 'file')}, ${lineCounts(files)}`)),
      ...(patch === undefined ? statLines(files) : patchLines(patch)),
    ]),
  );
}

function statLines(files: DiffFile[]): string[] {
  const sizes = files.map((file) => (file.binary ? 'binary' : lineCounts([file])));
  const width = sizes.reduce((widest, size) => Math.max(widest, size.length), 0);
  return files.map(({ status, oldPath, path }, index) =>
    visible(
      `  ${status.padEnd(8)}  ${sizes[index]?.padEnd(width)}  ${oldPath ? `${oldPath} → ` : ''}${path}`,
    ),
  );
}

function patchLines(patch: string): string[] {
  return patch
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => {
      const colour = COLOURS.find(([start]) => start.test(line))?.[1];
      return colour ? paint(colour, visible(line)) : visible(line);
    });
}
