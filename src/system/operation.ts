export type ServiceProgress =
  'waiting' | 'starting' | 'restarting' | 'ready' | 'unverified' | 'completed' | 'failed';

/** Something the user should know, though the work goes on. */
export interface Notice {
  /** The kind of notice, for programs. */
  code: string;
  /** What it is about: a service, a file, a volume, a sandbox. */
  subject: string;
  message: string;
  hint?: string;
}

export type ProgressEvent =
  | ({ type: 'notice' } & Notice)
  /** What is happening now. With `isUpdate`, it is a newer figure for the same step. */
  | { type: 'progress'; message: string; isUpdate?: true }
  /** A step that belongs to the result, such as "✓ Volumes removed". */
  | { type: 'step'; message: string }
  /** A line printed by a program that we run: a build, a pull, a hook. */
  | { type: 'output'; line: string }
  | { type: 'service'; service: string; state: ServiceProgress; detail?: string };

/** How a caller follows and cancels a library call. Upper layers add their own events as `Extra`. */
export interface Operation<Extra = never> {
  signal?: AbortSignal;
  onEvent?: (event: ProgressEvent | Extra) => void;
}

/** The reason of an abort that the user didn't ask for. Work that can go on without this process does. */
export const HUNG_UP: Error = Object.assign(new Error('The terminal was closed'), { name: 'AbortError' });

export function notice(operation: Operation, { code, subject, message, hint }: Notice): void {
  operation.onEvent?.({ type: 'notice', code, subject, message, hint });
}

/** The same operation, except that each notice is passed on only once. */
export function withoutRepeatedNotices<Extra extends { type: string } = never>({
  signal,
  onEvent,
}: Operation<Extra>): Operation<Extra> {
  const seen = new Set<string>();
  const isRepeat = ({ code, subject, message }: Notice) =>
    seen.size === seen.add(`${code}\0${subject}\0${message}`).size;
  return {
    signal,
    onEvent(event) {
      if (event.type !== 'notice' || !isRepeat(event as Notice)) onEvent?.(event);
    },
  };
}

export function progress(operation: Operation, message: string): void {
  operation.onEvent?.({ type: 'progress', message });
}

export function progressUpdate(operation: Operation, message: string): void {
  operation.onEvent?.({ type: 'progress', message, isUpdate: true });
}

export function step(operation: Operation, message: string): void {
  operation.onEvent?.({ type: 'step', message });
}

/** An `onLine` callback that passes a program's output on as events. */
export function forwardOutput(operation: Operation): (line: string) => void {
  return (line) => operation.onEvent?.({ type: 'output', line });
}

/** An event as plain text, for a front end that shows only the latest. */
export function inWords(event: ProgressEvent): string {
  if (event.type === 'service') return `${event.service}: ${event.state}`;
  return event.type === 'output' ? event.line : event.message;
}

/** Like `Promise.all`, but it waits for all to end, so that none still writes while a failure is being undone. */
export async function allEnded<T extends readonly unknown[] | []>(
  work: T,
): Promise<{ -readonly [Index in keyof T]: Awaited<T[Index]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
