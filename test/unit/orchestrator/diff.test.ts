import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { type DiffSection, runDiff, runPatch } from '../../../src/orchestrator/diff.ts';
import { readRun, runPath } from '../../../src/orchestrator/record/store.ts';
import { loggingEvents } from '../../../src/orchestrator/steps/context.ts';
import { fakeRun, TWO_TASKS } from './fake-runtime.ts';

const KEY = 'sk_test_4eC39HqLyjWDarjtT1zdp7dc';

test("the diff of a run and of each task, with uncommitted work, masks secrets and obeys no agent's text", async () => {
  const first =
    "git mv old 'new [1]'; printf '\\0' > image; seq 5000 > long; echo '* -diff' > .gitattributes";
  const second = `printf 'a\\033[2Jb\\n${KEY}\\n' > notes; touch crash`;
  const fake = await fakeRun(TWO_TASKS, [first, second, 'true'], [], { old: 'kept\n' });
  const { id: run, status } = await fake.start();
  expect(status).toBe('waiting');

  const { sections } = await runDiff({ run });
  const [branch, failed] = sections as [DiffSection, DiffSection];
  expect(branch.files).toEqual(
    expect.arrayContaining([
      { path: 'image', status: 'added', added: 0, removed: 0, binary: true },
      { path: 'long', status: 'added', added: 5000, removed: 0, binary: false },
      { path: 'new [1]', oldPath: 'old', status: 'renamed', added: 0, removed: 0, binary: false },
    ]),
  );
  expect(failed).toMatchObject({ committed: false, title: expect.stringContaining('Task 2') });
  expect((await runDiff({ run, task: '1' })).sections).toMatchObject([{ files: branch.files }]);
  expect((await runDiff({ run, task: '2' })).sections).toEqual([failed]);
  expect((await runDiff({ run, task: 'proof' })).sections).toEqual([]);

  expect((await runPatch({ run, ...branch, paths: ['old', 'new [1]'] })).patch).toMatch(
    /rename to new \[1]\n$/,
  );
  const cut = await runPatch({ run, ...branch, paths: ['long'], maxChars: 300 });
  expect(cut).toMatchObject({ truncated: true, patch: expect.stringMatching(/^[^]{250,299}\n$/) });
  await expect(runPatch({ run, from: '--output=x', to: branch.to })).rejects.toMatchObject({ code: 'usage' });

  const { stdout } = await fake.project.ktrdr(['orchestrator', 'diff', '--task', '2'], {
    env: { STRIPE_SECRET_KEY: KEY },
  });
  expect(stdout).toContain('+a‹U+001B›[2Jb\n+[secret STRIPE_SECRET_KEY]\n');

  // The log is masked as it is written, since a later reader may not know the secret.
  vi.stubEnv('STRIPE_SECRET_KEY', KEY);
  loggingEvents(readRun(run), {}).onEvent({ type: 'output', line: `Building with ${KEY}` });
  expect(readFileSync(runPath(run, 'events.jsonl'), 'utf8')).toContain('with [secret STRIPE_SECRET_KEY]');
});
