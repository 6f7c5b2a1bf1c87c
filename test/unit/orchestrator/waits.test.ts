import { expect, test } from 'vitest';
import { eventually } from '../../support/index.ts';
import { fakeRun, ONE_TASK } from './fake-runtime.ts';

const HOUR_MS = 3600_000;
const limited = (hours: number) => ({ outcome: 'rate-limited', retryAfterMs: hours * HOUR_MS }) as const;

test('a long wait is announced with its end, one of days stops the run, and resume tries at once', async () => {
  const hooks = { notify: 'cat >> $HOME/told' };
  const fake = await fakeRun(ONE_TASK, [limited(72), limited(2), 'touch one'], [], {
    'ktrdr.yaml': { hooks },
  });
  await expect(fake.start()).rejects.toMatchObject({
    code: 'outage',
    message: expect.stringMatching(/no more requests until \d{4}-\d\d-\d\d \d\d:\d\d/),
  });

  const controller = new AbortController();
  const waiting = fake.resume({ signal: controller.signal }).catch((error: unknown) => error);
  await eventually(() => expect(fake.world.read('home/told')).toMatch(/"delayed".*\n/), 60_000);
  controller.abort();
  await waiting;
  expect(await fake.resume()).toMatchObject({ status: 'completed', tasks: [{ attempts: 1 }] });

  const told = fake.world
    .read('home/told')
    .trim()
    .split('\n')
    .map((line): unknown => JSON.parse(line));
  expect(told).toMatchObject([
    { event: 'interrupted' },
    {
      event: 'delayed',
      run: { status: 'running', step: expect.stringMatching(/waiting (2h 0m|1h 59m) \(until \d/) },
    },
    { event: 'completed' },
  ]);
});
