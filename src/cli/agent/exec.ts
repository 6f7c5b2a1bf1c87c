import type { ProgressEvent } from '../../system/operation.ts';
import { attach, hasTerminal } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { withAgent } from './with-agent.ts';

export async function run(terminal: Terminal, command: string[]): Promise<void> {
  const tty = hasTerminal();
  // While a program has the terminal, a notice would garble its screen.
  let postponed: ProgressEvent[] | undefined;
  const onEvent = (event: ProgressEvent) => (postponed ? postponed.push(event) : terminal.show(event));

  await withAgent(terminal, { onEvent }, async (agent) => {
    if (tty) postponed = [];
    try {
      // Through a shell, so that a missing program gives 127 on every engine.
      await agent.interact(['sh', '-c', 'exec "$@"', 'ktrdr', ...command], tty, attach);
    } finally {
      for (const event of postponed ?? []) terminal.show(event);
      postponed = undefined;
    }
  });
}
