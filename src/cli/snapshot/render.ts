import type { Snapshot } from '../../sandbox/snapshots/snapshot.ts';
import { byteSize } from '../../system/text.ts';

/** What a person should know of a snapshot before answering a question about it. */
export function summary({ name, sizeBytes, sandbox, commit, createdAt }: Snapshot): string {
  const origin = `from sandbox ${sandbox} at ${shortCommit(commit)}`;
  return `Snapshot ${name}: ${byteSize(sizeBytes)}, ${origin}, saved ${localTime(createdAt)}`;
}

export function shortCommit(commit: string | null): string {
  return commit?.slice(0, 7) ?? 'no commit';
}

export function localTime(time: string): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace('T', ' ');
}
