import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

const PLAN = 'plans/bulk-orders.md';
const SCRIPTED_AGENT = `agent:
  image: node:22-bookworm
  command: [node, plans/scripted-agent.js]
`;

/** The orchestrator runs the shop's plan, and catches a false claim on the way. */
export async function planToCommits(stage) {
  stage.heading('A plan goes in, verified commits come out');
  await stage.ktrdr('orchestrator', 'plan', PLAN);

  stage.heading('The agent here is SCRIPTED: no model, no API key, no cost');
  console.log(
    'plans/scripted-agent.js stands in for Claude Code. The container, the stack and the checks are real.',
  );
  console.log('At task 2 it claims success for code with a bug. Watch the checks catch that.');
  appendFileSync(join(stage.shop, 'ktrdr.yaml'), SCRIPTED_AGENT);
  await stage.ktrdr('orchestrator', 'run', PLAN);

  const { branch, tasks } = await stage.ask('orchestrator', 'status');
  assert.deepEqual(
    tasks.map(({ attempts }) => attempts),
    [1, 2, 1],
  );
  stage.announce(`git log --oneline ${branch}`);
  console.log((await stage.git('log', '--oneline', branch)).trimEnd());
}
