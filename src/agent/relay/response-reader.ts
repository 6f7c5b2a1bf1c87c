import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { isObject, parseObject } from '../../system/state-file.ts';
import { type ApiError, errorInStream } from '../models/failure.ts';
import type { Json, ModelApi, Usage } from '../models/model-api.ts';

const CHARS_PER_TOKEN = 4;
const NOTHING: Usage = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  cacheWriteHour: 0,
  webSearches: 0,
};

/** Follows a model's response as it passes, streamed or not, for its usage and for an error inside it. */
export class ResponseReader {
  error: ApiError | undefined;
  readonly #api: ModelApi;
  readonly #isStream: boolean;
  readonly #decoder = new StringDecoder();
  readonly #events = createParser({ onEvent: ({ data }) => this.#read(parseObject(data)) });
  #body = '';
  #reported: Partial<Usage> = {};
  #generatedChars = 0;

  constructor(api: ModelApi, contentType = '') {
    this.#api = api;
    this.#isStream = contentType.startsWith('text/event-stream');
  }

  push(chunk: Buffer): void {
    const text = this.#decoder.write(chunk);
    if (this.#isStream) this.#events.feed(text);
    else this.#body += text;
  }

  /**
   * The counts come last, so a response that was cut off has none, though it is billed. Some local
   * servers send none either, or only zeros. What is missing is estimated from the length of the text.
   */
  end(requestChars: number): { usage: Usage; isEstimate: boolean } {
    // Without `alt=sse`, Gemini streams a JSON list.
    const { whole } = parseObject(`{"whole":${this.#body}}`) ?? {};
    for (const event of [whole].flat()) this.#read(isObject(event) ? event : undefined);
    const reported = Object.values(this.#reported).some(Boolean) ? this.#reported : {};
    const { input, output } = reported;
    const estimate = (chars: number) => Math.ceil(chars / CHARS_PER_TOKEN);
    const generated = this.#isStream ? this.#generatedChars : this.#body.length;
    // A request that was turned down before any output isn't billed.
    const read = this.error && generated === 0 ? 0 : requestChars;
    const usage = {
      ...NOTHING,
      ...reported,
      input: input ?? estimate(read),
      output: output ?? estimate(generated),
    };
    return {
      usage,
      isEstimate: (input === undefined && read > 0) || (output === undefined && generated > 0),
    };
  }

  #read(event: Json | undefined): void {
    if (!event) return;
    const counts = Object.entries(this.#api.usageIn(event) ?? {}).filter(([, count]) => count !== undefined);
    Object.assign(this.#reported, Object.fromEntries(counts));
    this.error ??= errorInStream(event);
    this.#generatedChars += textLength(generatedIn(event));
  }
}

/** What one event of a stream adds to the answer. Gemini has `candidates` where Chat Completions has `choices`. */
function generatedIn(event: Json): unknown[] {
  const listed = event.choices ?? event.candidates;
  const choices: unknown[] = Array.isArray(listed) ? listed : [event];
  return choices.filter(isObject).map(({ delta, content }) => (isObject(content) ? content.parts : delta));
}

function textLength(value: unknown): number {
  if (typeof value === 'string') return value.length;
  const fields = typeof value === 'object' && value ? Object.entries(value) : [];
  return fields.reduce((sum, [key, field]) => sum + (key === 'type' ? 0 : textLength(field)), 0);
}
