import { firstLine } from '../../orchestrator/record/format.ts';
import type { RunEvent } from '../../orchestrator/steps/context.ts';
import type { Operation, ProgressEvent } from '../../system/operation.ts';
import { printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';

/** Shows one run in detail, the agent's tool calls included. */
export function followOne(terminal: Terminal): Operation<RunEvent> {
  return {
    signal: terminal.operation.signal,
    onEvent(event) {
      if (event.type === 'agent-tool') terminal.log(`    ${event.tool}: ${firstLine(event.detail)}`, 'dim');
      else if (event.type === 'agent-text') terminal.log(`    ${firstLine(event.text)}`, 'dim');
      else if (event.type === 'step') terminal.print(printable(event.message));
      else if (event.type !== 'run-started') terminal.show(event);
    },
  };
}

/** Shows the main steps of one run among several, each line under its label. */
export function showLabelled(terminal: Terminal, label: string, event: ProgressEvent | RunEvent): void {
  if ('message' in event) terminal.show({ ...event, message: printable(`${label} ${event.message}`) });
}
