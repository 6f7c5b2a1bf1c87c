import { anthropic } from '../../models/anthropic.ts';
import { gemini } from '../../models/gemini.ts';
import { openai } from '../../models/openai.ts';
import { claudeCode } from '../claude-code/kind.ts';
import { clip, type Kind, textEvent } from '../kind.ts';

const KEPT_LINES = 50;

/** `agent.command`: any program that takes the prompt on stdin, and exits 0 to claim success. */
export function commandKind(command: readonly string[]): Kind {
  const [program = ''] = command;
  return {
    id: 'command',
    title: program,
    program,
    apis: [anthropic, openai, gemini],
    // Its default image has that agent, and a command may be a wrapper around it.
    configure: (place) => claudeCode.configure(place),
    argv: () => [...command],
    listen(emit) {
      const lastLines: string[] = [];
      return {
        hasAnswered: false,
        stdout(line) {
          if (lastLines.push(clip(line)) > KEPT_LINES) lastLines.shift();
          emit(textEvent(line));
        },
        stderr: (line) => emit(textEvent(line)),
        report({ status, stderr }) {
          if (status === 0) return { outcome: 'success', text: lastLines.join('\n').trim() };
          const text = [`${program} exited with status ${status}`, ...lastLines, stderr.slice(-4000)];
          return { outcome: 'error', text: text.join('\n').trim() };
        },
      };
    },
  };
}
