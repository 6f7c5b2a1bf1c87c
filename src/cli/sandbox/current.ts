import { findSandbox } from '../../sandbox/find.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import type { Terminal } from '../terminal.ts';

/** The sandbox that `--sandbox` names, or else the one that contains the current folder. */
export function currentSandbox(terminal: Terminal): Promise<Sandbox> {
  return findSandbox({ name: terminal.sandboxName, ...terminal.operation });
}
