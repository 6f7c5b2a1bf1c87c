// The dashboard with a run on a host, through a stand-in for ssh.
import { expect, onTestFinished, test, vi } from 'vitest';
import { appendEvent, saveRun } from '../../../src/orchestrator/record/store.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { eventually } from '../../support/index.ts';
import { attempt, runWith } from '../orchestrator/fixtures.ts';
import { worldWithHost } from '../remote/support.ts';
import { launchChromium, newPage, shows } from './browser.ts';
import { serve } from './serve.ts';

test("a host's sandboxes and runs are listed, read and steered, and stay listed when it is down", async () => {
  const { world, machine, fault } = worldWithHost();
  const project = await world.enter().project({ 'README.md': '' });
  await project.ktrdrOk(['sandbox', 'create', 'a', '--host', 'big']);
  vi.stubEnv('KTRDR_HOME', `${machine.path}/.ktrdr`);
  const run = { ...runWith([attempt('cut-short')]), sandbox: await findSandbox({ name: 'a', cwd: '/' }) };
  saveRun(run);
  appendEvent(run.id, { type: 'agent-text', text: 'Far away' });

  const dashboard = await serve(world);
  const get = async (path: string) => JSON.parse((await dashboard.call(`/api/${path}`)).body);
  await eventually(async () => expect(await get('runs')).toMatchObject([{ id: run.id, host: 'big' }]));
  expect(await get('sandboxes')).toMatchObject([{ name: 'a', host: 'big' }]);
  expect((await get(`runs/${run.id}`)).tasks[0]).toMatchObject({ history: [{ outcome: 'cut-short' }] });
  expect(await get(`runs/${run.id}/transcript?from=0`)).toMatchObject({ lines: [{ text: 'Far away' }] });

  expect(await dashboard.call(`/api/runs/${run.id}/stop`, { method: 'POST' })).toMatchObject({ status: 200 });
  expect(await get('runs')).toMatchObject([{ status: 'failed' }]);

  fault('exit 255');
  await eventually(async () => expect(await get('sandboxes')).toMatchObject([{ status: 'unreachable' }]));
  expect(await get('runs')).toMatchObject([{ status: 'failed', problem: expect.stringContaining('big') }]);

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await newPage(browser);
  await page.goto(dashboard.url.replace('/#', `/runs/${run.id}#`));
  await shows(page.getByRole('main'), /^Shop\s+failed[^]*on host big[^]*as it was last seen/);
});
