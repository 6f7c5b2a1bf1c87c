import { ERROR_CODES, type ErrorCode, type Fault } from './error-codes.ts';

/** A failure that the user can act on. `code` is stable, for programs; the message is for people. */
export class KtrdrError extends Error {
  override readonly name = 'KtrdrError';
  readonly code: ErrorCode;
  /** What the user can do next. */
  readonly hint: string;
  readonly exitCode: number;
  readonly fault: Fault;

  constructor(code: ErrorCode, message: string, { hint, cause }: { hint: string; cause?: unknown }) {
    super(message, { cause });
    this.code = code;
    this.hint = hint;
    [this.exitCode, this.fault] = ERROR_CODES[code];
  }
}

/** Whether `error` is a system error (`ENOENT`) or one of ours with one of these codes. */
export function hasCode(error: unknown, ...codes: (ErrorCode | `E${string}`)[]): boolean {
  return error instanceof Error && 'code' in error && codes.some((code) => code === error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For clean-up, whose failure must not hide the result or the first error. */
export function bestEffort<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** A failure as plain data, for JSON output. */
export function problemOf(thrown: unknown): Pick<KtrdrError, 'code' | 'message' | 'hint'> {
  const { code, message, hint } = explain(thrown);
  return { code, message, hint };
}

/** Turns anything thrown into a `KtrdrError`, with a code and a next step. */
export function explain(error: unknown): KtrdrError {
  if (error instanceof KtrdrError) return error;
  const as = (code: ErrorCode, hint: string) =>
    new KtrdrError(code, messageOf(error), { hint, cause: error });
  if (error instanceof Error && error.name === 'AbortError') {
    const hint = 'Repeat the command to finish it.';
    return new KtrdrError('interrupted', 'Interrupted', { hint });
  }
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) return as('disk-full', 'Free some space, then repeat the command.');
  if (hasCode(error, 'EROFS')) {
    return as('permission-denied', "Make that file system writable. KTRDR_HOME moves ktrdr's own folder.");
  }
  if (hasCode(error, 'EACCES', 'EPERM')) {
    return as('permission-denied', 'Check the owner and mode of that path, then repeat the command.');
  }
  return as('unexpected', "Run 'ktrdr doctor'. With KTRDR_DEBUG=1, the command prints a stack trace.");
}
