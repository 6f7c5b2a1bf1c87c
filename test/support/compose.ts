// Building blocks for the tests' Compose files: images, services and host ports.

// The only images that tests may name: scripts/with-engine pulls them, or supplies stand-ins.

/** sh, httpd, wget and nc. No bash. */
export const BUSYBOX = 'busybox:1.37';
/** bash, node and npm. */
export const NODE = 'node:22-bookworm-slim';
/** Also git, curl, python3 and make. */
export const NODE_FULL = 'node:22-bookworm';
export const POSTGRES = 'postgres:17';

// Compose services as plain objects: `world.project({ 'compose.yaml': { services: { web: webService(…) } } })`.

/** Serves the checkout's files over HTTP on its port 80, published on `hostPort`. */
export function webService(hostPort: number | string, overrides: object = {}): object {
  return idleService({
    command: ['httpd', '-f', '-p', '80', '-h', '/www'],
    ports: [`${hostPort}:80`],
    volumes: ['.:/www:ro'],
    ...overrides,
  });
}

/** Does nothing, and stops at once when asked. */
export function idleService(overrides: object = {}): object {
  return { image: BUSYBOX, command: ['sleep', '86400'], stop_signal: 'SIGKILL', ...overrides };
}

// Worlds don't know each other's ports, so each vitest worker has its own range.
// The ranges lie between the KTRDR preset's ports and the kernel's ephemeral ones.
const FIRST = 18_000;
const PER_WORKER = 3_500;
const WORKERS = 4;

const start = FIRST + ((Number(process.env.VITEST_POOL_ID ?? 1) - 1) % WORKERS) * PER_WORKER;
let used = 0;

/** A host port for a Compose file. It and the next `span - 1` ports, for the slots, are reserved for this test file. */
export function basePort(span = 25): number {
  if (used + span > PER_WORKER) used = 0;
  used += span;
  return start + used - span;
}
