import { join } from 'node:path';
import { race, within } from './measure.js';
import { databaseAndApi } from './stacks.js';

const ONE_REQUEST = join(import.meta.dirname, 'one-request.cjs');

export async function views(lab) {
  const sandbox = await lab.sandbox(await lab.project({ 'compose.yaml': databaseAndApi }), 'a', '--up');
  const host = await lab.run(sandbox, 'docker', 'context', 'inspect', '--format={{.Endpoints.docker.Host}}');
  const times = await race(61, {
    node: () => lab.run(sandbox, process.execPath, '-e', '0'),
    help: () => lab.ktrdr(sandbox, '--help'),
    env: () => lab.ktrdr(sandbox, 'sandbox', 'env'),
    request: () => lab.run(sandbox, process.execPath, ONE_REQUEST, host.trim().replace('unix://', '')),
    list: () => lab.ktrdr(sandbox, 'sandbox', 'list', '--json'),
    status: () => lab.ktrdr(sandbox, 'sandbox', 'status'),
  });
  const baseline = ['a Node script that makes one Engine API request', times.request];
  return [
    within(1.2, '`list --json`', times.list, ...baseline),
    within(1.2, '`status`', times.status, ...baseline),
    within(1.6, '`--help`', times.help, '`node -e 0`', times.node),
    within(1.6, '`env`', times.env, '`node -e 0`', times.node),
  ];
}
