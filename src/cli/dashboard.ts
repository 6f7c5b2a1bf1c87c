import { once } from 'node:events';
import { startDashboard } from '../dashboard/server.ts';
import { KtrdrError } from '../system/errors.ts';
import { paint } from './format.ts';
import type { Terminal } from './terminal.ts';

const MAX_PORT = 65535;

export async function dashboardCommand(terminal: Terminal, { port }: { port?: number }): Promise<void> {
  if (port !== undefined && (port < 0 || port > MAX_PORT)) {
    const hint = `Use a port from 1 to ${MAX_PORT}, or 0 for any free port.`;
    throw new KtrdrError('usage', `There is no port ${port}`, { hint });
  }
  const { operation } = terminal;
  const stopped = once(operation.signal, 'abort');
  const dashboard = await startDashboard({ port, ...operation });
  terminal.result({ url: dashboard.url, port: dashboard.port }, () => [
    `Dashboard: ${paint('cyan', dashboard.url)}`,
  ]);
  terminal.log('Ctrl-C closes it. Sandboxes and runs continue without it.');
  await stopped;
  await dashboard.close();
}
