import { basename } from 'node:path';
import { race, within } from './measure.js';
import { oneService } from './stacks.js';

export async function exec(lab) {
  const sandbox = await lab.sandbox(await lab.project({ 'compose.yaml': oneService }), 'a', '--up');
  const times = await race(41, {
    ours: () => lab.ktrdr(sandbox, 'sandbox', 'exec', 'api', '--', 'true'),
    docker: () => lab.run(sandbox, 'docker', 'exec', `${basename(sandbox)}-api-1`, 'true'),
  });
  return [within(1.4, '`exec`', times.ours, '`docker exec`', times.docker)];
}
