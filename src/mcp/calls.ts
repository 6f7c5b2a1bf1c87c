import { setTimeout as sleep } from 'node:timers/promises';
import { KtrdrError, problemOf } from '../system/errors.ts';
import type { Notice, Operation, ProgressEvent } from '../system/operation.ts';
import { inWords, withoutRepeatedNotices } from '../system/operation.ts';
import { timerMs } from '../system/process.ts';

export interface Reply {
  value: Record<string, unknown>;
  isError?: boolean;
}

interface Call {
  stop: AbortController;
  finished: Promise<Reply>;
  notices: Notice[];
  progress: string[];
  /** The requests that are waiting for it. */
  followers: Set<Operation>;
}

const PROGRESS_LINES = 20;

/**
 * A server's tool calls. Clients give up on a request after 60 s, whatever progress it reports, and that would
 * cancel a build half way. So a slow call returns its state before then, and goes on until `wait` collects its result.
 */
export class Calls {
  readonly #calls = new Map<number, Call>();
  readonly #waitMs: number;
  #lastId = 0;

  constructor(waitSeconds: number) {
    this.#waitMs = timerMs(waitSeconds * 1000);
  }

  start(work: (operation: Operation) => Promise<object>, request: Operation): Promise<Reply> {
    const [notices, progress]: [Notice[], string[]] = [[], []];
    const followers = new Set([request]);
    const onEvent = (event: ProgressEvent) => {
      if (event.type === 'notice') notices.push(event);
      else if (progress.push(inWords(event).trim()) > PROGRESS_LINES) progress.shift();
      for (const follower of followers) follower.onEvent?.(event);
    };
    const stop = new AbortController();
    const finished = work(withoutRepeatedNotices({ signal: stop.signal, onEvent })).then(
      (result) => ({ value: { ...result, notices } }),
      (error: unknown) => failure(error, notices),
    );
    this.#calls.set(++this.#lastId, { stop, finished, notices, progress, followers });
    return this.wait({ call: this.#lastId }, request);
  }

  /** Returns a call's result, or its state if that takes too long. Cancelling the request cancels the call. */
  async wait({ call: id, cancel }: { call: number; cancel?: boolean }, request: Operation): Promise<Reply> {
    const call = this.#calls.get(id);
    if (!call) {
      const hint = "A call's result is returned once. 'status' shows a sandbox as it is now.";
      return failure(new KtrdrError('not-found', `No call ${id} is running`, { hint }), []);
    }
    const abort = () => call.stop.abort();
    if (cancel || request.signal?.aborted) abort();
    request.signal?.addEventListener('abort', abort);
    call.followers.add(request);
    const reply = await Promise.race([call.finished, sleep(this.#waitMs, undefined, { ref: false })]);
    call.followers.delete(request);
    request.signal?.removeEventListener('abort', abort);

    if (reply) this.#calls.delete(id);
    const hint = `It is still running. To get its result, use the tool "wait" with {"call": ${id}}.`;
    return (
      reply ?? { value: { running: true, call: id, hint, progress: call.progress, notices: call.notices } }
    );
  }

  cancelAll(): void {
    for (const { stop } of this.#calls.values()) stop.abort();
  }
}

function failure(error: unknown, notices: Notice[]): Reply {
  return { value: { error: problemOf(error), notices }, isError: true };
}
