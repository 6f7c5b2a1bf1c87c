import { resumeRun } from '../../orchestrator/resume.ts';
import type { Terminal } from '../terminal.ts';
import { type RunFlags, runOptions } from './options.ts';
import { followOne } from './progress.ts';
import { promptUntilDone } from './prompt.ts';

export async function run(
  terminal: Terminal,
  id: string | undefined,
  flags: RunFlags & { answer?: string },
): Promise<void> {
  const which = { run: id, sandbox: terminal.sandboxName };
  const resumed = await resumeRun({
    ...which,
    answer: flags.answer,
    ...runOptions(flags),
    ...followOne(terminal),
  });
  await promptUntilDone(terminal, resumed);
}
