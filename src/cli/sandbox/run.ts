import { hostEnvironment } from '../../sandbox/environment.ts';
import { workingFolder } from '../../system/cwd.ts';
import { isInside } from '../../system/files.ts';
import { attach } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, [program, ...args]: [string, ...string[]]): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const cwd = isInside(sandbox.path, workingFolder()) ? workingFolder() : sandbox.path;
  await attach({ program, args, cwd, env: { ...hostEnvironment(sandbox), PWD: cwd } });
}
