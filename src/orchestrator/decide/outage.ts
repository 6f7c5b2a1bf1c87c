// Compose reports a broken Dockerfile and an unreachable registry alike, so only its words tell them apart.
import { firstLine } from '../record/format.ts';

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

/** The line that shows that a registry or Docker failed, and not the files. */
export function outageIn({ code, message }: { code: string; message: string }): string | undefined {
  // After its first line, a failed gate has the services' logs, which may say anything.
  const evidence = {
    'compose-failed': message,
    'setup-failed': message,
    'gate-failed': message.split('\n', 1).join(),
  }[code];
  const line = evidence?.split('\n').find((candidate) => OUTAGE.test(candidate));
  return line && firstLine(line);
}

/** How long to wait after this many outages in a row. Undefined when it is time to stop. */
export function outageDelayMs(count: number): number | undefined {
  return WAITS_MS[count - 1];
}
