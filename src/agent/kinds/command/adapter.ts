import { type Adapter, clip } from '../adapter.ts';

const KEPT_LINES = 50;

/** `agent.command`: any program that takes the prompt on stdin, and exits 0 to claim success. */
export function commandAdapter(command: readonly string[]): Adapter {
  const [program = ''] = command;
  return {
    name: 'command',
    program,
    argv: () => [...command],
    listen(emit) {
      const lastLines: string[] = [];
      return {
        state: 'working',
        stdout(line) {
          const text = clip(line);
          if (lastLines.push(text) > KEPT_LINES) lastLines.shift();
          emit({ type: 'agent-text', text });
        },
        stderr: (line) => emit({ type: 'agent-text', text: clip(line) }),
        report({ status, stderr }) {
          if (status === 0) return { outcome: 'success', text: lastLines.join('\n').trim() };
          const text = [`${program} exited with status ${status}`, ...lastLines, stderr.slice(-4000)];
          return { outcome: 'error', text: text.join('\n').trim() };
        },
      };
    },
  };
}
