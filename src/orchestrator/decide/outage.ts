// Compose reports a broken Dockerfile and an unreachable registry alike, so only its words tell them apart.

const WAITS_MS = [5000, 30_000, 120_000, 600_000];

const OUTAGE = new RegExp(
  [
    // The network, as Go, glibc, curl, Node.js and Python put it.
    'TLS handshake timeout|i/o timeout|no such host|server misbehaving|network is unreachable',
    'dial (tcp|udp) .*connection refused|connection reset by peer|Client\\.Timeout exceeded',
    'Temporary failure (in name resolution|resolving)|Could not resolve host|EAI_AGAIN|ECONNRESET|ETIMEDOUT',
    // A registry.
    'toomanyrequests|429 Too Many Requests|50[0234] (Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time-?out)',
    'npm (error|ERR!) code E(429|50[0234])',
    // The engine.
    'no space left on device|error reading from server: EOF|rpc error: code = Unavailable',
    'address pools have been fully subnetted|failed to create (endpoint|network)|driver failed programming',
  ].join('|'),
  'i',
);

const PUBLIC_REGISTRY =
  /\b(docker\.io|ghcr\.io|quay\.io|gcr\.io|registry\.(npmjs\.org|yarnpkg\.com)|pypi\.org|files\.pythonhosted\.org|proxy\.golang\.org|crates\.io|rubygems\.org|repo\.maven\.apache\.org)(?![\w.-])/;
const NPM_OUTAGE = /^npm (error|ERR!) code E(429|50[0234])/;
const UNRESOLVED = /no such host|server misbehaving|resolv|name resolution|EAI_AGAIN/i;
const HOST = /(?<=:\/\/|lookup |resolve host: |EAI_AGAIN |resolving ')[\w.-]+(:\d+)?/g;

/** The line that shows that a registry or Docker failed, and not the files. */
export function outageIn({ code, message }: { code: string; message: string }): string | undefined {
  // After its first line, a failed gate has the services' logs, which may say anything.
  const evidence = {
    'compose-failed': message,
    'setup-failed': message,
    'gate-failed': message.split('\n', 1).join(),
  }[code];
  return evidence?.split('\n').find((line) => OUTAGE.test(line));
}

/** A test may print any network error, so in a check's output only a package registry's counts. */
export function outageInCheck(output: string): string | undefined {
  return output
    .split('\n')
    .find((line) => NPM_OUTAGE.test(line) || (OUTAGE.test(line) && PUBLIC_REGISTRY.test(line)));
}

/** The hosts in the `count`th outage in a row that may be mistakes: those that don't resolve, or never answered. */
export function suspectHosts(outage: string, count: number): string[] {
  if (!UNRESOLVED.test(outage) && outageDelayMs(count) !== undefined) return [];
  return outage.match(HOST)?.filter((host) => !PUBLIC_REGISTRY.test(host)) ?? [];
}

/** How long to wait after this many outages in a row. Undefined when it is time to stop. */
export function outageDelayMs(count: number): number | undefined {
  return WAITS_MS[count - 1];
}
