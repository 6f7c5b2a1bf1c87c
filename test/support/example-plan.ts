// The example's plan with its scripted agent, for the tests of hosts.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import type { RunSummary } from '../../src/orchestrator/record/summary.ts';
import { NODE_FULL } from './compose.ts';
import type { Folder } from './folder.ts';

export const EXAMPLE_PLAN = 'plans/bulk-orders.md';

export const SCRIPTED_SETTINGS = {
  shell: 'api',
  checks: ['npm test'],
  agent: { image: NODE_FULL, command: ['node', 'plans/scripted-agent.js'] },
};

export async function runStatus(folder: Folder, ...run: string[]): Promise<RunSummary> {
  return (await folder.ktrdrOk(['orchestrator', 'status', ...run, '--json'])).json as RunSummary;
}

/** The three tasks are commits of the local branch, and the report is a local file. */
export async function expectAtHome(shop: Folder, run: RunSummary): Promise<void> {
  expect(run).toMatchObject({
    status: 'completed',
    branch: 'feature/bulk-orders',
    e2e: { status: 'completed' },
  });
  expect(run.tasks).toHaveLength(3);
  expect((await shop.git('log', '--reverse', '--format=%H %s', `main..${run.branch}`)).split('\n')).toEqual(
    run.tasks.map(({ id, title, commit }) => `${commit} Task ${id}: ${title}`),
  );
  expect(run.report).toContain('/.ktrdr/orchestrator/reports/');
  expect(readFileSync(run.report, 'utf8')).toContain(run.tasks[2]?.commit?.slice(0, 7));
}
