// Which refs travel, and which of this machine's branches a worker may move.
import type { Mirror } from '../record/mirror.ts';

export const BRANCHES = 'refs/heads/';
/** A worker gets a copy of these, so that `--base origin/main` means the same there. They never come back. */
export const COPIED_REFS = ['refs/remotes/', 'refs/tags/'];
/** Work that `destroy` or a run has set aside. */
export const RESCUED = 'refs/ktrdr/rescue/';

/** The namespace on this machine for all that comes from a worker. */
export function homeRefs(worker: string): string {
  return `refs/ktrdr/hosts/${worker}/`;
}

/** Where a worker's ref is kept on this machine. Undefined for one that doesn't come home. */
export function homeRef(worker: string, ref: string): string | undefined {
  const [, branch, rescued] = /^refs\/(?:(heads\/.+)|ktrdr\/(rescue\/.+))$/.exec(ref) ?? [];
  const name = branch ?? rescued;
  return name && homeRefs(worker) + name;
}

/** Where a commit is kept that its `homeRef` can't hold, or no longer does. */
export function commitRef(worker: string, commit: string): string {
  return `${homeRefs(worker)}commits/${commit}`;
}

export function mayMove(
  { granted, stems }: Pick<Mirror, 'granted' | 'stems'>,
  branch: string,
  exists: boolean,
): boolean {
  return granted.includes(branch) || (!exists && stems.some((stem) => branch.startsWith(`${stem}-`)));
}
