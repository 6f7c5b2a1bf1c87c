import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scriptsOf } from '../../../src/orchestrator/decide/check-scripts.ts';
import { outageIn } from '../../../src/orchestrator/decide/outage.ts';
import { needsApproval } from '../../../src/orchestrator/decide/protected-work.ts';
import type { Check } from '../../../src/project/settings.ts';

type Tree = Record<string, string | undefined>;

const scripts = (changes: object = {}, rest: object = {}) =>
  JSON.stringify({
    scripts: { test: 'npm run unit', unit: 'node --test', start: 'node .', ...changes },
    ...rest,
  });

const PROJECT: Tree = {
  'package.json': scripts(),
  'web/package.json': scripts(),
  Makefile: 'check: lint\n\t@./ci/run.sh\n\nlint:\n\truff check\n\ndocs:\n\tmkdocs\n',
  'ci/run.sh': 'pytest',
  'a.test.js': "test('one', f);\ntest('two', f);",
  'tests/test_b.py': 'def test_b(): pass',
  'tests/data.json': '{}',
};

function findings(check: Check, edits: Tree, assignment = ''): Promise<string[]> {
  return needsApproval({
    assignment,
    checks: [check],
    changed: Object.keys(edits),
    protected: [],
    removedServices: [],
    before: async (path) => PROJECT[path],
    after: async (path) => ({ ...PROJECT, ...edits })[path],
  });
}

test("a service's check may run the script of any folder", async () => {
  const edits = { 'web/package.json': scripts({ unit: 'ls' }) };
  expect(await findings({ service: 'web', run: 'npm test' }, edits)).toEqual([
    expect.stringContaining('web/package.json'),
  ]);
  expect(await findings('npm test', edits)).toEqual([]);
});

test.each<[string, Tree]>([
  ['npm test', { 'package.json': scripts({ test: 'ls' }) }],
  ['CI=1 pnpm run test', { 'package.json': scripts({ unit: 'ls' }) }],
  ['yarn test', { 'package.json': scripts({ pretest: 'rm *.test.js' }) }],
  ['cd web && npm test', { 'web/package.json': scripts({ unit: 'ls' }) }],
  ['npm --prefix web test', { 'web/package.json': undefined }],
  ['make check', { Makefile: PROJECT.Makefile?.replace('ruff check', 'true') }],
  ['make', { 'ci/run.sh': 'ls' }],
  ['bash -e ci/run.sh', { 'ci/run.sh': 'ls' }],
  ['true', { 'a.test.js': "test('one', f);\ntest.skip('two', f);" }],
  ['true', { 'tests/test_b.py': undefined, 'c.test.js': "test('other', f);" }],
  ['true', { 'tests/test_b.py': '# def test_b(): pass' }],
  ['true', { 'ktrdr.yaml': 'checks: []' }],
])('with the check `%s`, %j needs approval, unless the task names the file', async (check, edits) => {
  const [file = ''] = Object.keys(edits);
  expect(await findings(check, edits, `See other/${file} and ${file}x.`)).toEqual([
    expect.stringContaining(file),
  ]);
  expect(await findings(check, edits, `Change \`${file}\`.`)).toEqual([]);
});

test.each<[string, Tree]>([
  ['npm test', { 'package.json': scripts({ start: 'node main.js' }, { dependencies: { pg: '8' } }) }],
  ['npm test', { 'web/package.json': scripts({ test: 'true' }) }],
  ['npm run lint', { 'package.json': scripts({ lint: 'eslint' }) }],
  ['make check', { Makefile: PROJECT.Makefile?.replace('mkdocs', 'sphinx') }],
  ['grep -q pytest ci/run.sh', { 'ci/run.sh': 'pytest -q' }],
  ['node a.test.js', { 'a.test.js': `${PROJECT['a.test.js']}\ntest('three', f);` }],
  ['true', { 'a.test.js': undefined, 'test/a.js': PROJECT['a.test.js'] }],
  ['true', { 'tests/data.json': undefined }],
])('with the check `%s`, %j is ordinary work', async (check, edits) => {
  expect(await findings(check, edits)).toEqual([]);
});

test('a script that no longer runs anything needs approval, whatever the task names', async () => {
  const edits = { 'package.json': scripts({ test: 'echo ok && exit 0' }) };
  expect(await findings('npm test', edits, 'Add pg to package.json.')).toHaveLength(1);
});

test('scripts that call each other are followed to an end', async () => {
  const command = fc.constantFrom('sh a.sh', './b.sh', 'npm test', 'make x', 'cd a', 'cd ..', ';', '\n');
  const line = fc.array(command).map((parts) => parts.join(' && '));
  const property = fc.asyncProperty(line, line, async (one, two) => {
    const files: Tree = {
      'a.sh': one,
      'b.sh': two,
      'package.json': scripts({ test: two }),
      Makefile: `x: x\n\t${one}`,
    };
    expect((await scriptsOf(one, async (path) => files[path])).size).toBeLessThanOrEqual(4);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  ['compose-failed', 'failed\n#5 npm error code EAI_AGAIN', true],
  ['compose-failed', 'toomanyrequests: You have reached your pull rate limit', true],
  ['compose-failed', 'npm error 404 Not Found - no-such-package', false],
  ['gate-failed', 'web could not start: no space left on device', true],
  ['gate-failed', 'web exited with code 1\n  web | lookup dbb: no such host', false],
  ['hook-failed', 'ETIMEDOUT', false],
])('%s with %j is an outage: %s', (code, message, expected) => {
  expect(outageIn({ code, message }) !== undefined).toBe(expected);
});
