import { findSandbox } from '../../sandbox/find.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { ExitCode } from '../../system/error-codes.ts';
import type { Operation } from '../../system/operation.ts';
import type { Terminal } from '../terminal.ts';

/** The sandbox that `--sandbox` names, or else the one that contains the current folder. */
export function currentSandbox(terminal: Terminal): Promise<Sandbox> {
  return findSandbox({ name: terminal.sandboxName, ...terminal.operation });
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
