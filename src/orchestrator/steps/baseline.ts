import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type CheckResult, missingIn, runChecks } from '../../agent/checks.ts';
import { changedFiles } from '../../git/changes.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { mentions } from '../decide/protected-work.ts';
import { asksToAdd, pathsIn } from '../decide/red-checks.ts';
import { describeCheck, firstLine, listFiles, truncate } from '../record/format.ts';
import { addWarning, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { beginStep, type Context, readChecks, timeLimits } from './context.ts';
import { guardingPlan } from './plan-guard.ts';

const OUTPUT_CHARS = 3000;

/** Runs the checks before the first agent, so that no agent is blamed for what was broken already. */
export async function recordBaseline(context: Context, task: Task): Promise<void> {
  const { run, agent, operation } = context;
  const checks = await readChecks(context);
  const tree = checks.length > 0 ? await agent.git.tree() : undefined;
  const results = await guardingPlan(context, task, () =>
    runChecks(agent, checks, {
      signal: operation.signal,
      timeoutMs: timeLimits(run).timeoutMs,
      keepGoing: true,
      onCheck: (check) => beginStep(context, task, `Before the first task: checking ${firstLine(check)}`),
    }),
  );
  if (tree) await noteWrittenFiles(context, task, tree);
  run.baseline = results
    .filter(({ outcome }) => outcome !== 'passed')
    .map((result) => ({ ...result, output: truncate(result.output.trim(), OUTPUT_CHARS) }));
  for (const result of run.baseline) {
    if (result.outcome === 'cannot-run' && !isPlanned(context, result)) throw cannotRun(result);
    const message = `${describeCheck(result)}, before the first task`;
    notice(operation, { code: 'check-not-passing', subject: result.check, message });
  }
  saveRun(run);
}

/** They aren't deleted: the checks would write them again, and a running service may have written some. */
async function noteWrittenFiles({ run, sandbox, agent }: Context, task: Task, tree: string): Promise<void> {
  const changes = await changedFiles(sandbox, tree, await agent.git.tree());
  run.checkOutput = changes.filter(({ before }) => !before).map(({ path }) => path);
  const edited = changes.filter(({ before }) => before).map(({ path }) => path);
  if (edited.length > 0) addWarning(task, `Before it began, the checks changed ${listFiles(edited)}`);
}

/** A check may be a script that a task is to write. */
function isPlanned({ plan, sandbox }: Context, { check, output }: CheckResult): boolean {
  const texts = plan.tasks.map(({ title, body }) => `${title}\n${body}`);
  const name = missingIn(output);
  if (name && texts.some((text) => asksToAdd(text, name))) return true;
  const missing = pathsIn(check).filter((path) => !existsSync(join(sandbox.path, path)));
  return missing.some((path) => texts.some((text) => mentions(text, path)));
}

function cannotRun({ check, output }: CheckResult): KtrdrError {
  const message = `The check "${firstLine(check)}" can't run\n${output}`.trim();
  return new KtrdrError('check-cannot-run', message, {
    hint: "Install what it needs with 'agent.setup' or in 'agent.image', or correct 'checks', in the main checkout's ktrdr.yaml. Try it with 'ktrdr verify'.",
  });
}
