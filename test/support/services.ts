// Compose services as plain objects: `world.project({ 'compose.yaml': { services: { web: webService(…) } } })`.
import { BUSYBOX } from './images.ts';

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
