import { basename } from 'node:path';
import { faster, race, within } from './measure.js';
import { API_HEALTH, DB_HEALTH, databaseAndApi } from './stacks.js';

/** Each start is from `down`: no container or network exists, and the database has been initialised. */
export async function up(lab) {
  const project = await lab.project({ 'compose.yaml': databaseAndApi });
  const sandbox = await lab.sandbox(project, 'a', '--up');
  const ktrdrUp = () => lab.ktrdr(sandbox, 'sandbox', 'up');
  const ktrdrDown = () => lab.ktrdr(sandbox, 'sandbox', 'down');
  const composeUp = () => lab.compose(project, 'up', '-d', '--wait');
  const composeDown = () => lab.compose(project, 'down');

  await composeUp();
  const again = await race(15, { ours: ktrdrUp, compose: composeUp });
  await Promise.all([ktrdrDown(), composeDown()]);

  const ours = { run: ktrdrUp, after: ktrdrDown };
  const slow = await race(3, { ours, compose: { run: composeUp, after: composeDown } });
  const fast = await race(11, { ours, floor: { run: () => startByHand(lab, project), after: composeDown } });
  return [
    faster(8, '`up` until ready', slow.ours, '`docker compose up --wait`', slow.compose),
    within(1.15, '`up` until ready', fast.ours, 'each service started by hand', fast.floor),
    within(1, '`up`, running and unchanged', again.ours, '`docker compose up -d --wait`', again.compose),
  ];
}

async function startByHand(lab, project) {
  await lab.compose(project, 'up', '--no-start');
  for (const [service, health] of Object.entries({ db: DB_HEALTH, api: API_HEALTH })) {
    const container = `${basename(project)}-${service}-1`;
    await lab.run(project, 'docker', 'start', container);
    const passes = () =>
      lab.run(project, 'docker', 'exec', container, ...health).then(
        () => true,
        () => false,
      );
    while (!(await passes()));
  }
}
