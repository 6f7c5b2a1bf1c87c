export function shortCommit(commit: string | null): string {
  return commit?.slice(0, 7) ?? 'no commit';
}

export function localTime(time: string): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace('T', ' ');
}
