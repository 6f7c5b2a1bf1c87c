import type { TestContext } from 'vitest';
import type { Files } from '../../support/index.ts';
import { idleService, type SandboxFolder, testWorld } from '../../support/index.ts';

/** A sandbox of these services, not yet started. */
export async function sandboxOf(
  test: TestContext,
  services: object,
  files: Files = {},
): Promise<SandboxFolder> {
  // A network is the slowest thing that Docker makes, and most of these stacks need none.
  const needsNetwork = Object.values(services).some((service) => service.ports ?? service.expose);
  const networks = needsNetwork ? {} : { network_mode: 'none' };
  const entries = Object.entries(services).map(([name, service]) => [name, { ...networks, ...service }]);
  const compose = { services: Object.fromEntries(entries) };
  const project = await testWorld(test).project({ 'compose.yaml': compose, ...files });
  return project.createSandbox('a');
}

/** A service that runs a shell script in the sandbox's folder. */
export function script(text: string, overrides: object = {}): object {
  return idleService({ command: ['sh', '-c', text], volumes: ['.:/w'], working_dir: '/w', ...overrides });
}

/** A shell command that waits until the test writes this file, so that the test sets the pace. */
export function until(file: string): string {
  return `until [ -e ${file} ]; do sleep 0.1; done`;
}

/** A health check that Docker won't run during the test: only the gate's own probe can pass it. */
export function hourly(test: string): object {
  return { test, interval: '1h' };
}

export const STAY = 'exec sleep 86400';

export async function inspect(sandbox: SandboxFolder, service: string, template: string): Promise<string> {
  return sandbox.docker('inspect', '--format', template, await sandbox.container(service));
}
