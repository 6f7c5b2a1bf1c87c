import { existsSync } from 'node:fs';
import { type Command, start } from './process.ts';

/**
 * Keeps the machine from going to sleep until the returned function is called, where the system offers that.
 * The inhibitor runs `cat` on a pipe from this process, so it also ends if we are killed.
 */
export function keepAwake(reason: string, inhibitor = systemInhibitor(reason)): () => void {
  if (!inhibitor) return () => {};
  // Without a terminal, it can't ask for a password. A refusal, as over ssh, only leaves the machine as it was.
  const command = { ...inhibitor, args: [...inhibitor.args, 'cat'], detached: true };
  const child = start(command, ['pipe', 'ignore', 'ignore']).on('error', () => {});
  return () => child.stdin?.destroy();
}

function systemInhibitor(reason: string): Command | undefined {
  if (process.platform === 'darwin') return { program: 'caffeinate', args: ['-i'] };
  // This folder is how systemd says that it runs the machine.
  if (!existsSync('/run/systemd/system')) return undefined;
  return { program: 'systemd-inhibit', args: ['--what=sleep', '--who=ktrdr', `--why=${reason}`] };
}
