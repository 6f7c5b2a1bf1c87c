import { race, within } from './measure.js';
import { databaseAndApi } from './stacks.js';

export async function views(lab) {
  const sandbox = await lab.sandbox(await lab.project({ 'compose.yaml': databaseAndApi }), 'a', '--up');
  const times = await race(41, {
    node: () => lab.run(sandbox, process.execPath, '-e', '0'),
    help: () => lab.ktrdr(sandbox, '--help'),
    env: () => lab.ktrdr(sandbox, 'sandbox', 'env'),
    ps: () => lab.compose(sandbox, 'ps'),
    status: () => lab.ktrdr(sandbox, 'sandbox', 'status'),
  });
  return [
    within(1.3, '`status`', times.status, '`docker compose ps`', times.ps),
    within(1.6, '`--help`', times.help, '`node -e 0`', times.node),
    within(1.6, '`env`', times.env, '`node -e 0`', times.node),
  ];
}
