/** The sandbox verbs that also work without `sandbox` before them, by their short names. */
export const SHORT_VERBS = new Map([
  ['up', 'up'],
  ['down', 'down'],
  ['ls', 'list'],
  ['logs', 'logs'],
  ['status', 'status'],
  ['shell', 'shell'],
  ['exec', 'exec'],
  ['open', 'open'],
]);

/** Turns `ls --json` into `sandbox list --json`, so that no later step needs to know the short forms. */
export function expandShortVerb(args: readonly string[]): string[] {
  const verb = SHORT_VERBS.get(args[0] ?? '');
  return verb ? ['sandbox', verb, ...args.slice(1)] : [...args];
}
