import { expect, test } from 'vitest';
import { sharedWorld } from '../../support/index.ts';

const world = sharedWorld();

const ON_A_SANDBOX = [
  ['up'],
  ['down'],
  ['destroy'],
  ['status'],
  ['logs'],
  ['shell'],
  ['env'],
  ['open'],
  ['exec', 'web', '--', 'true'],
  ['run', '--', 'true'],
  ['compose', '--', 'ps'],
];
const VERBS = ['create', 'init', 'list', 'init-shared', ...ON_A_SANDBOX.map(([verb]) => String(verb))];

test('ktrdr sandbox shows its help, with or without --help', async () => {
  const { stdout } = await world.ktrdrOk(['sandbox', '--help']);
  expect(stdout).toContain('Manage isolated development sandbox instances');
  for (const verb of VERBS) expect(stdout).toMatch(new RegExp(`^  ${verb} `, 'm'));
  const bare = await world.ktrdr(['sandbox']);
  expect(bare.stdout + bare.stderr).toBe(stdout);
});

test.for(VERBS)('%s has help with examples', async (verb) => {
  const { stdout } = await world.ktrdrOk(['sandbox', verb, '--help']);
  expect(stdout).toMatch(new RegExp(`Examples:\\n[^]*ktrdr sandbox ${verb}`));
});

test.for(ON_A_SANDBOX)('%s outside a sandbox says so, and what to do', async (args) => {
  const { status, stdout, stderr } = await world.ktrdr(['sandbox', ...args]);
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toMatch(/^Error: Not in a sandbox directory.*\n.*ktrdr sandbox create/);
});

test.for([
  ['status'],
  ['status', '--sandbox', 'nobody'],
  ['create'],
  ['create', 'outside-git'],
  ['init'],
  ['up', '--timeout', 'soon'],
  ['list', '--nonsense'],
])('with --json, a failure is one JSON value: %s %s', async (args) => {
  const { status, json } = await world.ktrdr(['sandbox', ...args, '--json']);
  const text = expect.stringMatching(/\w/);
  expect(json).toEqual({ error: { code: text, message: text, hint: text } });
  expect(status).not.toBe(0);
});
