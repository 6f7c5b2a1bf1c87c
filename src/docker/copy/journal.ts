import { homePath, listFolder } from '../../system/files.ts';

/** A copy has a journal until it has finished. This module is separate from guard.ts because every command loads it. */
export function journalPath(sandboxId: string, helper: string): string {
  return homePath('copies', `${sandboxId}@${helper}.json`);
}

export function listJournals(): { path: string; sandboxId: string }[] {
  return listFolder(homePath('copies')).flatMap((file) => {
    const sandboxId = /^([^.].*)@.*\.json$/.exec(file)?.[1];
    return sandboxId ? [{ path: homePath('copies', file), sandboxId }] : [];
  });
}
