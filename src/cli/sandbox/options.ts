// Options for library calls that several commands derive from the terminal and their flags.
import type { HookPolicy } from '../../sandbox/apply/hooks.ts';
import { ExitCode } from '../../system/error-codes.ts';
import type { Operation } from '../../system/operation.ts';
import type { Terminal } from '../terminal.ts';

/** `--no-hooks`, and the question about an untrusted sandbox's host hooks. Only a person on a terminal can say yes. */
export function hookPolicy(terminal: Terminal, { hooks }: { hooks?: boolean }): HookPolicy {
  const confirmHooks = async (commands: string[]) => {
    terminal.log(
      'The sandbox is untrusted, and these hooks could run its unreviewed files on this machine:',
      'yellow',
    );
    for (const command of commands) terminal.log(`  ${command}`);
    return terminal.agrees('Run them?');
  };
  return { hooks, confirmHooks: terminal.interactive ? confirmHooks : undefined };
}

/** `terminal.operation` for a command that copies data. It finishes after an incomplete copy, but doesn't exit with 0. */
export function copyOperation(terminal: Terminal): Operation {
  return {
    ...terminal.operation,
    onEvent(event) {
      if (event.type === 'notice' && event.code === 'copy-incomplete') process.exitCode = ExitCode.general;
      terminal.show(event);
    },
  };
}
