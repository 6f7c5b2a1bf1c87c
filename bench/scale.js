import { duration, faster, race, within } from './measure.js';
import { twoNetworks } from './stacks.js';

const [FEW, MANY] = [10, 50];

export async function scale(lab) {
  const project = await lab.project({ 'compose.yaml': twoNetworks, 'ktrdr.yaml': { slots: MANY } });
  const sandboxes = [];
  const growTo = async (count) => {
    while (sandboxes.length < count)
      sandboxes.push(await lab.sandbox(project, `s${sandboxes.length}`, '--up'));
  };
  const list = () => lab.ktrdr(project, 'sandbox', 'list', '--json');
  const withGit = () => lab.ktrdr(project, 'sandbox', 'list');
  const askEach = async () => {
    for (const sandbox of sandboxes) await lab.compose(sandbox, 'ps', '--format=json');
  };

  await growTo(FEW);
  const few = await race(15, { list, askEach });
  await growTo(MANY);
  const many = await race(15, { list, withGit });

  const listed = JSON.parse(await list());
  const serves = async ({ status, ports }) =>
    status === 'running' && (await fetch(`http://127.0.0.1:${ports[0].published}/etc/hostname`)).ok;
  const serving = (await Promise.all(listed.map(serves))).filter(Boolean).length;
  return [
    faster(8, `\`list --json\`, ${FEW} running`, few.list, 'a `docker compose ps` for each', few.askEach),
    within(2, `\`list --json\`, ${MANY} running`, many.list, `the same at ${FEW}`, few.list),
    { work: `\`list\` with git's figures, ${MANY} running`, ours: duration(many.withGit) },
    {
      work: 'two-network sandboxes serving at once',
      ours: String(serving),
      goal: String(MANY),
      met: serving === MANY,
    },
  ];
}
