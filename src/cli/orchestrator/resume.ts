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
  const options = { run: id, sandbox: terminal.sandboxName, answer: flags.answer, ...runOptions(flags) };
  await promptUntilDone(terminal, await resumeRun({ ...options, ...followOne(terminal) }));
}
