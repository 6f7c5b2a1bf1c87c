// Reads Claude Code's `stream-json` output.
import * as z from 'zod';
import type { RunResult } from '../../../system/process.ts';
import { maybe } from '../../models/model-api.ts';
import { type Emit, type Listener, noResult, parseLine, type Report, textEvent, toolEvent } from '../kind.ts';

const block = z.object({
  text: maybe(z.string()),
  name: maybe(z.string()),
  input: maybe(z.record(z.string(), z.unknown())),
});
const result = z.object({
  type: z.literal('result'),
  subtype: maybe(z.string()),
  is_error: maybe(z.boolean()),
  result: maybe(z.string()),
  errors: maybe(z.array(z.string())),
  structured_output: z.unknown().optional(),
  num_turns: maybe(z.number()),
});
const events = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('assistant'),
    error: maybe(z.string()),
    message: z.object({ content: z.array(block) }),
  }),
  z.object({
    type: z.literal('system'),
    subtype: z.string(),
    tasks: maybe(z.array(z.object({ task_type: z.string() }))),
  }),
  result,
]);

/** A server or a watcher in the background never ends, and would keep it from exiting. */
const ENDLESS_TASKS = /bash|monitor/;

export class ClaudeListener implements Listener {
  readonly #emit: Emit;
  /** Cleared by any work that follows it. */
  #result: z.infer<typeof result> | undefined;
  #hasSubagents = false;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  /** While subagents work in the background, a result is only an interim one. */
  get hasAnswered(): boolean {
    return this.#result !== undefined && !this.#hasSubagents;
  }

  stdout(line: string): void {
    const event = parseLine(events, line);
    if (event?.type === 'system') {
      if (event.subtype === 'init') this.#result = undefined;
      if (event.subtype === 'background_tasks_changed')
        this.#hasSubagents = event.tasks?.some(({ task_type }) => !ENDLESS_TASKS.test(task_type)) ?? false;
    } else if (event?.type === 'assistant') {
      this.#result = undefined;
      for (const { text, name, input } of event.message.content) {
        if (text && !event.error) this.#emit(textEvent(text));
        if (name && name !== 'StructuredOutput') this.#emit(toolEvent(name, input));
      }
    } else if (event) {
      // After a result, this one only answers our own interrupt.
      const isInterrupt = this.hasAnswered && event.subtype === 'error_during_execution';
      if (!isInterrupt) this.#result = event;
    }
  }

  report(exit: RunResult): Report {
    if (!this.#result || this.#hasSubagents) return noResult('Claude Code', exit);
    const { subtype, is_error, errors, structured_output, num_turns: turns } = this.#result;
    const text = this.#result.result ?? errors?.join('\n') ?? '';
    // An API error comes with the subtype `success`.
    if (!is_error && subtype === 'success')
      return { outcome: 'success', text, turns, structured: structured_output };
    return { outcome: subtype === 'error_max_turns' ? 'max-turns' : 'error', text, turns };
  }
}
