import { homePath, listFolder } from '../../system/files.ts';

/** Where a copy that has not ended is on record. */
export function journalPath(sandboxId: string, helper: string): string {
  return homePath('copies', `${sandboxId}@${helper}.json`);
}

export function listJournals(): { path: string; sandboxId: string }[] {
  return listFolder(homePath('copies')).flatMap((file) => {
    const sandboxId = /^([^.].*)@.*\.json$/.exec(file)?.[1];
    return sandboxId ? [{ path: homePath('copies', file), sandboxId }] : [];
  });
}
