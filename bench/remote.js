import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { race, within } from './measure.js';
import { databaseAndApi } from './stacks.js';

const SSHD = join(import.meta.dirname, '..', 'scripts', 'sshd');
const PORT = '22022';

/** Over loopback, so that no round trip hides ktrdr's own time. */
export async function remote(lab) {
  const folder = join(lab.folder, 'sshd');
  const server = spawn(SSHD, [folder, PORT], { env: lab.env, stdio: ['ignore', 'ignore', 'pipe'] });
  try {
    const [said] = await once(server.stderr, 'data');
    if (!String(said).includes('Server listening')) throw new Error(String(said));
    lab.env.PATH = `${join(folder, 'bin')}:${lab.env.PATH}`;
    const project = await lab.project({ 'compose.yaml': databaseAndApi });
    await lab.ktrdr(project, 'host', 'add', 'big', `ssh://127.0.0.1:${PORT}`);
    await lab.ktrdr(project, 'sandbox', 'create', 'a', '--host', 'big', '--up');

    const ssh = (socket) => lab.run(project, 'ssh', '-S', socket, '-p', PORT, '127.0.0.1', 'true');
    const times = await race(31, {
      fresh: () => ssh('none'),
      shared: () => ssh(join(lab.env.KTRDR_HOME, 'hosts', 'big', 'ssh')),
      status: () => lab.ktrdr(project, 'status', 'a'),
    });
    await lab.ktrdr(project, 'host', 'remove', 'big', '--force');
    return [
      within(3, '`status` on a host', times.status, '`ssh true`', times.fresh),
      within(
        3,
        '`status` on a host',
        times.status,
        '`ssh true` over the same shared connection',
        times.shared,
      ),
    ];
  } finally {
    server.kill();
  }
}
