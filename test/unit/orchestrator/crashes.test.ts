// A killed process starts no program and changes no file. Here those calls fail from a chosen one on, which leaves
// the same on disk as `kill -9` does: no `finally` gets to tidy up. Only its locks are freed, as a dead owner's are.
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { finishOn } from '../../../src/orchestrator/finish.ts';
import { allAttempts } from '../../../src/orchestrator/record/run.ts';
import { allRuns } from '../../../src/orchestrator/record/store.ts';
import { listRuns } from '../../../src/orchestrator/status.ts';
import { fakeRun, independent, MIGRATE, type Turn, TWO_TASKS } from './fake-runtime.ts';

const life = vi.hoisted(() => ({
  callsLeft: Infinity,
  mortal<Args extends unknown[], Result>(call: (...args: Args) => Result) {
    return (...args: Args): Result => {
      if (!String(args[0]).includes('/locks/') && --life.callsLeft < 0) throw new Error('Killed');
      return call(...args);
    };
  },
}));
vi.mock('node:child_process', async (original) => {
  const real = await original<typeof import('node:child_process')>();
  return { ...real, spawn: life.mortal(real.spawn) };
});
vi.mock('node:fs', async (original) => {
  const real = await original<typeof import('node:fs')>();
  return { ...real, renameSync: life.mortal(real.renameSync), rmSync: life.mortal(real.rmSync) };
});

// For a longer search: CRASH_SEEDS="$(seq -s ' ' 50)"
const SEEDS = (process.env.CRASH_SEEDS ?? '1 2').split(' ').map(Number);

test.each(SEEDS)('a run that is killed again and again loses and repeats nothing (seed %i)', async (seed) => {
  const always = (sh: string): Turn[] => Array(30).fill(sh);
  const tea = (word: string) =>
    `grep -qs green tea && grep -q black tea && echo green black > tea || grep -qs ${word} tea || echo ${word} >> tea`;
  const turns = {
    1: always(`touch m1.sql; echo by-hand >> $DATA; ${tea('green')}`),
    2: always(`touch m2.sql; echo by-hand >> $DATA; ${tea('black')}`),
    3: always('touch m3.sql; echo changed > contract'),
  };
  const files = { ...MIGRATE, contract: 'signed\n', 'ktrdr.yaml': { protect: ['contract'] } };
  const fake = await fakeRun(independent(3), turns, [], files);
  // The proof shares the fake's file of data, and would hide what the joins left in it.
  const real = { ...fake.runtime };
  fake.runtime.resetData = async (sandbox, options) => {
    if (!sandbox.name.startsWith('proof-')) await real.resetData(sandbox, options);
  };

  const lifetimes = fc.sample(fc.noBias(fc.integer({ min: 30, max: 170 })), { seed, numRuns: 25 });
  let kills = 0;
  while (!allRuns()[0]?.outcome) {
    const [before] = listRuns();
    const answer = before?.escalation?.kind === 'protected-work' ? 'approve' : undefined;
    life.callsLeft = lifetimes.shift() ?? Infinity;
    try {
      await (before ? fake.resume({ answer }) : fake.start({ parallel: 2, unattended: true }));
    } catch (error) {
      if (life.callsLeft >= 0) throw error;
      kills++;
    } finally {
      life.callsLeft = Infinity;
    }
    expect(allRuns()[0]?.tasks.flatMap(({ escalation }) => escalation?.kind ?? [])).not.toContain('failure');
  }

  const [run] = allRuns();
  expect(run?.outcome).toBe('completed');
  expect(kills).toBeGreaterThan(3);
  expect((await fake.commits()).sort()).toEqual(['Task 1: Part 1', 'Task 2: Part 2', 'Task 3: Part 3']);
  expect((await fake.folder.git('show', 'HEAD:tea')).split(/\s/).sort()).toEqual(['black', 'green']);
  expect(await fake.folder.git('show', 'HEAD:contract')).toBe('changed');
  expect(fake.world.read('home/data').trim().split('\n').sort()).toEqual(['m1.sql', 'm2.sql', 'm3.sql']);
  expect(await fake.folder.git('status', '--porcelain')).toBe('');
  // Only a kill or the one conflict is a reason for another agent.
  const ended = allAttempts(run as NonNullable<typeof run>).filter(
    ({ role, outcome }) => role === 'task' && outcome !== 'cut-short',
  );
  expect(ended.filter(({ failure }) => failure?.kind !== 'conflict').map(({ outcome }) => outcome)).toEqual(
    Array(3).fill('passed'),
  );
  expect(ended.length).toBeLessThanOrEqual(4);
  expect(fake.forks()).toEqual([]);
  expect(await fake.project.git('for-each-ref', 'refs/ktrdr/shelved', 'refs/heads/*fork*')).toBe('');
});

test('a finish that is killed again and again rebases each commit once', async () => {
  const fake = await fakeRun(TWO_TASKS, ['touch one', 'touch two']);
  const { id: run } = await fake.start({ base: 'main' });
  await fake.project.sh('touch upstream; git add upstream; git commit -qm Upstream');

  let kills = 0;
  for (; ; kills++) {
    life.callsLeft = 10 + 7 * kills;
    try {
      await finishOn(fake.runtime, { run, onto: 'main' });
      break;
    } catch (error) {
      if (life.callsLeft >= 0) throw error;
    } finally {
      life.callsLeft = Infinity;
    }
  }

  expect(kills).toBeGreaterThan(3);
  const [two, one, base] = (await fake.folder.git('rev-list', 'HEAD')).split('\n');
  expect(base).toBe(await fake.project.git('rev-parse', 'main'));
  expect(listRuns()).toMatchObject([
    { status: 'completed', base, tasks: [{ commit: one }, { commit: two }] },
  ]);
  expect(await fake.folder.git('status', '--porcelain')).toBe('');
});
