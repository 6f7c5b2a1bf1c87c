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

/** Checking out so many files varies by more than a search takes, so both sides adopt a worktree that exists. */
export async function largeRepository(lab) {
  const [small, large] = [
    await lab.project({ 'compose.yaml': databaseAndApi }),
    await lab.project({ 'compose.yaml': databaseAndApi }),
  ];
  const adopting = async (project) => {
    const worktree = `${project}--adopted`;
    await lab.run(project, 'git', 'worktree', 'add', worktree);
    return {
      worktree,
      run: () => lab.ktrdr(worktree, 'sandbox', 'init'),
      after: () => lab.ktrdr(worktree, 'sandbox', 'destroy', '--force', '--keep-worktree'),
    };
  };
  const ofSmall = await adopting(small);
  const ofLarge = await adopting(large);
  // Only the worktree has the files, and they share one blob. More would take minutes to write and to delete.
  const sources = Array.from({ length: 50_000 }, (_, index) => [
    `src/${index % 500}/${index}.${index % 50 === 0 ? 'yaml' : 'js'}`,
    `key: ${'some text '.repeat(40)}\n`,
  ]);
  await lab.commit(ofLarge.worktree, Object.fromEntries(sources));
  const times = await race(5, {
    large: ofLarge,
    parts: {
      ...ofSmall,
      run: async () => {
        await ofSmall.run();
        await lab.run(ofLarge.worktree, 'git', 'grep', '-I', 'services');
      },
    },
  });
  return [
    within(
      1,
      '`init`, 50,000 files',
      times.large,
      '`init`, one file + `git grep` of the 50,000',
      times.parts,
    ),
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
