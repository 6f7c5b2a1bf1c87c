import { faster, race, within } from './measure.js';
import { databaseAndApi, stubborn } from './stacks.js';

export async function create(lab) {
  const plain = await lab.project({ 'compose.yaml': databaseAndApi });
  // Settings load the YAML and schema libraries.
  const db = { ...databaseAndApi.services.db, ports: ['${DB_PORT:-25432}:5432'] };
  const configured = await lab.project({
    'compose.yaml': { ...databaseAndApi, services: { ...databaseAndApi.services, db } },
    'ktrdr.yaml': { shell: 'api' },
  });
  // A second use of the port's variable makes Compose resolve the files again.
  const api = { ...databaseAndApi.services.api, environment: { DB_FROM_HOST: '${DB_PORT:-25432}' } };
  const reused = await lab.project({
    'compose.yaml': { ...databaseAndApi, services: { db, api } },
    'ktrdr.yaml': { shell: 'api' },
  });
  const creating = (project) => ({
    run: (round) => lab.ktrdr(project, 'sandbox', 'create', `n${round}`),
    after: (round) => lab.ktrdr(project, 'sandbox', 'destroy', `n${round}`, '--force'),
  });
  const times = await race(15, {
    plain: creating(plain),
    configured: creating(configured),
    reused: creating(reused),
    parts: async (round) => {
      const worktree = `${plain}-by-hand-${round}`;
      await lab.run(plain, 'git', 'worktree', 'add', worktree);
      await lab.compose(worktree, 'config');
      await lab.run(worktree, process.execPath, '-e', '0');
    },
  });
  const baseline = ['`git worktree add` + `docker compose config` + `node -e 0`', times.parts];
  return [
    within(2.5, '`create`', times.plain, ...baseline),
    within(2.5, '`create`, with `ktrdr.yaml` and a port from a variable', times.configured, ...baseline),
    within(2.5, '`create`, when that variable has a second use', times.reused, ...baseline),
  ];
}

export async function destroy(lab) {
  const project = await lab.project({ 'compose.yaml': stubborn });
  const times = await race(3, {
    ours: {
      before: () => lab.sandbox(project, 'a', '--up'),
      run: () => lab.ktrdr(project, 'sandbox', 'destroy', 'a', '--force'),
    },
    compose: {
      before: () => lab.compose(project, 'up', '-d'),
      run: () => lab.compose(project, 'down', '-v'),
    },
  });
  return [
    faster(4, '`destroy`, PID 1 ignores SIGTERM', times.ours, '`docker compose down -v`', times.compose),
  ];
}
