// Which refs travel, and which of this machine's branches a worker may move.
import type { Mirror } from '../record/mirror.ts';

export const BRANCHES = 'refs/heads/';
/** A worker gets a copy of these, so that `--base origin/main` means the same there. They never come back. */
export const COPIED_REFS = ['refs/remotes/', 'refs/tags/'];
/** Work that `destroy` or a run has set aside. */
export const RESCUED = 'refs/ktrdr/rescue/';

/** Where a worker's ref is kept on this machine. Undefined for one that doesn't come home. */
export function homeRef(worker: string, ref: string): string | undefined {
  const [, branch, rescued] = /^refs\/(?:(heads\/.+)|ktrdr\/(rescue\/.+))$/.exec(ref) ?? [];
  const name = branch ?? rescued;
  return name && `refs/ktrdr/hosts/${worker}/${name}`;
}

export function mayMove(
  { granted, stems }: Pick<Mirror, 'granted' | 'stems'>,
  branch: string,
  exists: boolean,
): boolean {
  return granted.includes(branch) || (!exists && stems.some((stem) => branch.startsWith(`${stem}-`)));
}
