// Reads what a sandbox's git filter has stored: its rules, and the originals of the rewritten files.
import { filterPath } from '../../git/filter.ts';
import { readText } from '../../system/files.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { type History, historyIn } from './filter/history.ts';
import type { Rules } from './filter/rules.ts';

/** The files in git's sight that may differ on disk. */
export function rewrittenPaths(sandbox: Sandbox): string[] {
  return historiesOf(sandbox)
    .visible.all()
    .flatMap(({ path, versions }) => (versions.some(({ edits }) => edits.length > 0) ? path : []));
}

/** The rules of the last rewrite. */
export function storedRules(sandbox: Sandbox): Rules | undefined {
  const text = readText(filterPath(sandbox, 'rules.json'), 16);
  return text ? (JSON.parse(text) as Rules) : undefined;
}

/** Ignored files may hold secrets, so their originals stay out of the git folder. */
export function historiesOf(sandbox: Sandbox): Record<'visible' | 'ignored', History> {
  return {
    visible: historyIn(filterPath(sandbox, 'originals')),
    ignored: historyIn(statePath(sandbox.id, 'originals')),
  };
}
