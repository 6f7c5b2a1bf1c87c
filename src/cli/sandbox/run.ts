import { hostEnvironment } from '../../sandbox/record/environment.ts';
import { isInside, workingFolder } from '../../system/files.ts';
import { attach } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, [program, ...args]: [string, ...string[]]): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const cwd = isInside(sandbox.path, workingFolder()) ? workingFolder() : sandbox.path;
  await attach({ program, args, cwd, env: { ...hostEnvironment(sandbox), PWD: cwd } });
}
