import { type Command, exitStatus, start } from '../system/process.ts';

/** Hands the terminal to a program, and makes its exit status ours. */
export async function attach(command: Command): Promise<void> {
  const child = start(command, 'inherit');
  // The terminal sends Ctrl-C to the child too, and the child decides what it means.
  process.removeAllListeners('SIGINT').on('SIGINT', () => process.stdin.isTTY || child.kill('SIGINT'));
  for (const name of ['SIGTERM', 'SIGHUP'] as const) {
    process.removeAllListeners(name).on(name, () => child.kill(name));
  }
  process.exitCode = await exitStatus(child);
}

/** Whether a container should get a terminal. With output piped it must not, as one would change the line ends. */
export function hasTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}
