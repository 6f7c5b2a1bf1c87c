import { expect, test } from 'vitest';
import { ago, memoryOf } from '../../../src/dashboard/page/format.ts';
import { parsePatch } from '../../../src/dashboard/page/run/patch.ts';
import { runStatus, serviceStatus, totals } from '../../../src/dashboard/page/status.ts';
import type { SandboxView } from '../../../src/dashboard/protocol.ts';
import { summarize } from '../../../src/orchestrator/record/summary.ts';
import { visible } from '../../../src/system/text.ts';
import { attempt, runWith } from '../orchestrator/fixtures.ts';

test('memory is added up, in a unit that suits it', () => {
  const total = (...mib: number[]) =>
    memoryOf(
      mib.map((amount) => ({ name: 'a', state: 'running', links: [], memoryBytes: amount * 2 ** 20 })),
    );
  expect([total(), total(0.5), total(40, 2.2), total(1024, 512)]).toEqual([
    '',
    '0.5 MiB',
    '42 MiB',
    '1.5 GiB',
  ]);
});

test('a service that is unhealthy or has died stands out, and a finished job does not', () => {
  const service = { name: 'a', links: [] };
  expect(serviceStatus({ ...service, state: 'running', health: 'unhealthy' })).toEqual({
    label: 'unhealthy',
    tone: 'bad',
  });
  expect(serviceStatus({ ...service, state: 'exited', exitCode: 137 })).toEqual({
    label: 'exited (137)',
    tone: 'bad',
  });
  expect(serviceStatus({ ...service, state: 'completed', exitCode: 0 })).toEqual({
    label: 'completed',
    tone: 'idle',
  });
});

test('ages are rounded down', () => {
  const after = (minutes: number) => ago(new Date(0).toISOString(), minutes * 60_000);
  expect([0.9, 59, 61, 3000].map(after)).toEqual(['just now', '59 min ago', '1 h ago', '2 days ago']);
});

test('a sandbox whose engine does not answer counts as neither up nor down', () => {
  const up = { status: 'running', services: [{ state: 'running' }] } as SandboxView;
  const unknown = { ...up, status: 'unknown', services: [] };
  expect(totals([up, unknown, unknown], [], false)).toBe('1 of 1 up · Docker is unreachable for 2');
  expect(totals([up], [], true)).toBe('Docker is slow');
});

test("a run whose host doesn't answer is not taken to be at work", () => {
  const run = { ...summarize(runWith([attempt('running')]), true), host: 'big' };
  expect(totals([], [run], false)).toBe('1 run at work');
  const unreachable = { ...run, problem: 'It timed out' };
  expect(totals([], [unreachable], false)).toBe('big is unreachable');
  expect(runStatus(unreachable)).toEqual({ label: 'last seen running', tone: 'idle' });
});

test('characters that hide or reorder text are spelt out, and line ends are not', () => {
  expect(visible('a\tb\r\né\r')).toBe('a\tb\r\né\r');
  expect(visible('a\rb\u2066\x1b')).toBe('a‹U+000D›b‹U+2066›‹U+001B›');
});

test("a patch's lines are numbered, also those that look like its headers", () => {
  const header = 'diff --git a/f b/f\nold mode 100644\nnew mode 100755\n--- a/f\n+++ b/f';
  const lines = parsePatch(
    `${header}\n@@ -7,2 +9,2 @@ f()\n same\n--- old\n+++ new\n\\ No newline at end of file\n`,
  );
  expect(lines).toEqual([
    { kind: 'note', text: 'old mode 100644' },
    { kind: 'note', text: 'new mode 100755' },
    { kind: 'note', text: '@@ -7,2 +9,2 @@ f()' },
    { kind: 'context', text: 'same', before: 7, after: 9 },
    { kind: 'removed', text: '-- old', before: 8 },
    { kind: 'added', text: '++ new', after: 10 },
    { kind: 'note', text: '\\ No newline at end of file' },
  ]);
});
