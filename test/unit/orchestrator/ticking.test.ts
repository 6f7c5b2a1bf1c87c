import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runPath } from '../../../src/orchestrator/record/store.ts';
import { fakeRun, interruptAt } from './fake-runtime.ts';

const PLAN =
  '- [ ] 1. Sell\n  - Depends on: 2\n- [ ] 2. Brew\n  - Depends on: none\n- [ ] 3. Verify it all\n';

test('tasks run after what they depend on, and each commit has the tick that its checks saw', async () => {
  const checks = ['grep -cF "[x]" plan.md >> $HOME/seen; test ! -e bad'];
  const turns = ['touch bad', 'rm bad; cp plan.md brewed', 'touch sold', 'true'];
  const fake = await fakeRun(PLAN, turns, checks, { 'ktrdr.yaml': { checks, protect: ['*.md'] } });
  const run = await fake.start();
  expect(run).toMatchObject({
    status: 'completed',
    tasks: [{ files: ['brewed'] }, { files: ['sold'] }, { files: [] }],
  });
  expect(await fake.commits()).toEqual(['Task 2: Brew', 'Task 1: Sell', 'Task 3: Verify it all']);
  expect(await fake.folder.git('show', 'HEAD~2:plan.md')).toBe(PLAN.replace('[ ] 2', '[x] 2').trim());
  expect(await fake.folder.git('status', '--porcelain')).toBe('');
  expect(fake.world.read('home/seen')).toMatch(/^0\n1\n[\s\S]*2\n3\n3\n$/);
  // The failed attempt's tick was taken back, and the user's checkout has none.
  expect([fake.folder.read('brewed'), fake.project.read('plan.md')]).toEqual([PLAN, PLAN]);
  await expect(fake.start({}, fake.folder)).rejects.toMatchObject({ code: 'plan-done' });
});

test('a tick that a crash left is no progress, and a committed one is no edit', async () => {
  const plan = '- [ ] One\n- [ ] Two\n';
  const fake = await fakeRun(plan, ['touch one', 'touch two']);
  const { signal, onEvent } = interruptAt('Task 2: verifying');
  const left = new Map<string, Buffer>();
  let id = '';
  const start = fake.start(
    {
      signal,
      onEvent(event) {
        if (event.type === 'run-started') id = event.run.id;
        onEvent(event);
        if (!signal.aborted || left.size > 0) return;
        for (const path of [`${fake.folder.path}/plan.md`, runPath(id, 'transcripts/2-attempt-1.tick.json')])
          left.set(path, readFileSync(path));
      },
    },
    fake.folder,
  );
  await expect(start).rejects.toThrow();
  expect(fake.folder.read('plan.md')).toBe('- [x] One\n- [ ] Two\n');

  for (const [path, bytes] of left) writeFileSync(path, bytes);
  const notices: string[] = [];
  await fake.resume({ onEvent: (event) => event.type === 'notice' && notices.push(event.code) });
  expect(notices).not.toContain('plan-edited');
  expect(await fake.commits()).toEqual(['Task 1: One', 'Task 2: Two']);
  expect(await fake.folder.git('show', 'HEAD:plan.md')).toBe('- [x] One\n- [x] Two');
});

test("an earlier release's run continues with its copy of a plan that is now refused", async () => {
  const fake = await fakeRun('## Task 1: One\n## Task 2: Two\n', ['touch one', 'touch two']);
  await expect(fake.start(interruptAt('Task 1: verifying'))).rejects.toThrow();
  const [path = ''] = (await fake.world.sh('ls $KTRDR_HOME/orchestrator/runs/*/plan.json')).stdout.split(
    '\n',
  );
  const withoutNewKeys = (key: string, value: unknown) =>
    /^(format|dependsOn|items)$/.test(key) ? undefined : value;
  writeFileSync(path, JSON.stringify(JSON.parse(readFileSync(path, 'utf8')), withoutNewKeys));
  fake.project.write({ 'plan.md': '## Task 1: One\n## Task 2: Two\n## Task Three: x\n' });
  expect(await fake.resume()).toMatchObject({ status: 'completed', tasks: [{ id: '1' }, { id: '2' }] });
});
