// What a plan has to do with a check that didn't pass before its first task.
import { mentions } from './protected-work.ts';

const ADDS = /\b(add|create|write|install|define|introduce|configure|set ?up)\b/i;

/** Naming it is not enough, since many tasks end in "run pytest". */
export function asksToAdd(text: string, name: string): boolean {
  return text
    .split('\n')
    .some((line) => ADDS.test(line) && name.split(':').every((part) => mentions(line, part)));
}
