// A real cluster of one node, from scripts/with-cluster. This machine's side has no Docker engine.
// The tests are the steps of one story, and each needs those before it.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import type { RunSummary } from '../../src/orchestrator/record/summary.ts';
import { EXAMPLE_PLAN, expectAtHome, runStatus, SCRIPTED_SETTINGS } from '../support/example-plan.ts';
import { eventually, httpText, type Project, sharedWorld } from '../support/index.ts';
import { DUMMY_API_KEY } from '../support/messages-api.ts';
import { type Running, succeeded } from '../support/process.ts';

const { KUBECONFIG, CLUSTER_IMAGES } = process.env;
const ADD = ['host', 'add', 'c', 'k8s://test/default'];
const PODS = ['ktrdr-c-0', 'ktrdr-c-1'];
const SECRET = 'sk_live_4eC39HqLyjWDarjtT1zdp7dc';
const WITH_KEY = { env: { ANTHROPIC_API_KEY: DUMMY_API_KEY } };

/** The example's agent, except that it can write a note, and that it hangs in task 2 so that the run is still running. */
const HANGING_AGENT = `prompt=$(cat)
case $prompt in
  *"Write a note"*) echo hello >note.txt ;;
  "Carry out Task 2 "*) echo Hanging; sleep 3600 ;;
  *) printf %s "$prompt" | node plans/scripted-agent.js ;;
esac`;

const world = sharedWorld();
let shop: Project;
let example: RunSummary;
let note: RunSummary;

beforeAll(async () => {
  if (!KUBECONFIG || !CLUSTER_IMAGES)
    throw new Error("This test needs its private cluster. Run it with 'npm run test:cluster'.");
  world.write({
    'home/.kube/config': readFileSync(KUBECONFIG, 'utf8'),
    'note.md': '## Task 1: Write a note\n\nAny will do.\n',
  });
  shop = await world.shop();
  const agent = { ...SCRIPTED_SETTINGS.agent, command: ['sh', '-c', HANGING_AGENT] };
  shop.write({ 'ktrdr.yaml': { ...SCRIPTED_SETTINGS, agent }, '.env': `STRIPE_KEY=${SECRET}\n` });
});

test('host add says why pods fail to start, and starts them once that is fixed', async () => {
  const failed = await world.ktrdr([...ADD, '--workers', '3', '--image', 'not an image']);
  expect(failed.stderr).toMatch(/^Notice: .*privileged[^]*InvalidImageName[^]*--print dockerfile/);

  const added = await world.ktrdrOk([...ADD, '--workers', '2', '--image', 'ktrdr-host:dev', '--json']);
  expect(added.json).toMatchObject({ status: 'ready', workers: [{ name: 'c/0' }, { name: 'c/1' }] });
  await Promise.all(PODS.map((pod) => sh(`kubectl exec -i ${pod} -- docker load <"${CLUSTER_IMAGES}"`)));
});

test('two plans go to two workers, and outlive a cut connection', async () => {
  const running = shop.spawnKtrdr(
    ['orchestrator', 'run', EXAMPLE_PLAN, '../note.md', '--host', 'c'],
    WITH_KEY,
  );
  await printed(running, /bulk-orders.md \| Run /);
  await printed(running, /note.md +\| Run /);
  await world.sh(`kill -9 $(pgrep --parent ${running.child.pid} kubectl)`);
  expect(await running.result).toMatchObject({
    status: 255,
    stdout: expect.stringContaining('The work continues there'),
  });

  [example, note] = await eventually(() => Promise.all([runStatus(shop, 'bulk'), runStatus(shop, 'note')]));
  expect([example.sandbox, note.sandbox].sort()).toEqual(['orchestrator-c-0-1', 'orchestrator-c-1-1']);
  await printed(shop.spawnKtrdr(['orchestrator', 'logs', example.id, '--follow']), /Hanging/);
  await shop.ktrdrOk(['orchestrator', 'logs', note.id, '--follow']);
  await expectStatus(note, 'completed');
  expect(await shop.git('show', 'ktrdr/note:note.txt')).toBe('hello');
});

test('no host command interrupts a run', async () => {
  expect((await shop.ktrdr(['host', 'stop', 'c'])).stderr).toContain(`Run ${example.id} is running`);
  expect((await shop.ktrdr([...ADD, '--workers', '1'])).stderr).toContain('c/1 has been given work');
  const changed = await shop.ktrdrOk([...ADD, '--image', 'docker.io/library/ktrdr-host:dev']);
  expect(changed.stderr).toContain('keep their earlier image');
  await expectStatus(example, 'running');
});

test('after its pod is deleted, resume takes the example plan to commits on the local branch', async () => {
  await sh(`kubectl delete pod ${podOf(example)}`);
  await eventually(() => sh(`kubectl wait --for=condition=Ready pod/${podOf(example)}`));
  await expectStatus(example, 'interrupted');
  expect((await shop.ktrdr(['host', 'remove', 'c', '--force'])).stderr).toContain(
    `Run ${example.id} is interrupted`,
  );

  shop.write({ 'ktrdr.yaml': SCRIPTED_SETTINGS });
  const resumed = await shop.ktrdrOk(['orchestrator', 'resume', example.id, '--json'], WITH_KEY);
  await expectAtHome(shop, resumed.json as RunSummary);

  expect(await sh('kubectl get all,secrets,configmaps --output=json')).not.toContain(DUMMY_API_KEY);
  const search = `grep -rl -e ${SECRET} -e ${DUMMY_API_KEY} /home/ktrdr`;
  expect(await world.sh(`kubectl exec ${podOf(example)} -- ${search}`)).toMatchObject({
    status: 1,
    stdout: '',
  });
});

test('open, exec and shell reach a sandbox in a pod', async () => {
  const opened = shop.spawnKtrdr(['open', '--sandbox', example.sandbox], { env: { BROWSER: 'true' } });
  await printed(opened, /Forwarding/);
  const sales = await httpText(`${opened.stdout.trim().replace('localhost', '127.0.0.1')}/sales`);
  expect(JSON.parse(sales)).toHaveProperty('cents');
  await opened.killGroup('SIGINT');

  // A bare `kubectl exec` loses the end of its output to a slow reader.
  const exec = `ktrdr exec --sandbox ${example.sandbox} api head -c 8000000 /dev/zero | (sleep 3; wc -c)`;
  expect((await shop.sh(exec)).stdout.trim()).toBe('8000000');

  const shell = shop.terminal(['shell', '--sandbox', example.sandbox]);
  await printed(shell, /[#$] /);
  shell.type('exit 3\n');
  expect((await shell.result).status).toBe(3);
});

test('new sandboxes go to the worker with fewer', async () => {
  await shop.createSandbox('a', '--host', 'c');
  await shop.createSandbox('b', '--host', 'c');
  const sandboxesIn = (pod: string) => sh(`kubectl exec ${pod} -- ls /home/ktrdr/.ktrdr/sandbox/state`);
  for (const pod of PODS) expect((await sandboxesIn(pod)).match(/--[ab]$/gm)).toHaveLength(1);
});

test('host stop keeps the data, and host remove brings ignored files home before it deletes the volumes', async () => {
  await sh(`kubectl exec ${podOf(example)} -- sh -c 'echo MINE=1 >>${example.path}/.env'`);
  await shop.ktrdrOk(['host', 'stop', 'c']);
  expect(await sh('kubectl get pods --output=name')).toBe('');
  expect((await shop.ktrdrOk(['ls', '--json'])).json).toMatchObject(Array(4).fill({ status: 'unreachable' }));

  await shop.ktrdrOk(ADD);
  await shop.ktrdrOk(['host', 'remove', 'c', '--force']);
  expect(await sh('kubectl get statefulsets,persistentvolumeclaims --output=name')).toBe('');
  expect(await sh('grep -rl MINE=1 "$KTRDR_HOME/rescue"')).toMatch(/\.env$/);
});

async function sh(script: string): Promise<string> {
  return succeeded(await world.sh(script), [script]).stdout.trim();
}

function podOf({ sandbox }: RunSummary): string {
  return sandbox.replace(/^orchestrator-(c-\d)-1$/, 'ktrdr-$1');
}

/** Waits for the output, and fails at once if the command ends without it. */
async function printed(running: Running, expected: RegExp): Promise<void> {
  await eventually(
    () => expect(running.ended || expected.test(running.output), running.output).toBe(true),
    300_000,
  );
  expect(running.output).toMatch(expected);
}

/** Waits for an answer, as a busy worker may miss the few seconds that `status` gives it. */
async function expectStatus({ id }: RunSummary, status: RunSummary['status']): Promise<void> {
  const run = await eventually(async () => {
    const seen = await runStatus(shop, id);
    expect(seen.problem).toBeUndefined();
    return seen;
  });
  expect(run).toMatchObject({ status, host: 'c' });
}
