import type { Context } from './context.ts';

export interface Check {
  name: string;
  /** Sandboxes work without it, so an error that it throws is only a warning. */
  optional?: boolean;
  /** Returns what it found to be in order, or a problem, or undefined where it doesn't apply. An error fails it. */
  run: (context: Context) => Outcome | Promise<Outcome>;
}

export type Outcome = string | Problem | undefined;

/** A warning, unless it is `fatal` to `up`. */
export interface Problem {
  detail: string;
  hint: string;
  fatal?: boolean;
}
