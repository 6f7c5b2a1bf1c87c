import { resolve } from 'node:path';
import type { DetachOption } from '../../orchestrator/background.ts';
import { readAnswer } from '../../orchestrator/decide/typed-answer.ts';
import { firstLine } from '../../orchestrator/record/format.ts';
import { withOptions } from '../../orchestrator/record/options.ts';
import type { Answer, Escalation, RunOptions } from '../../orchestrator/record/run.ts';
import type { RunSummary } from '../../orchestrator/record/summary.ts';
import type { PlanOutcome } from '../../orchestrator/run.ts';
import type { RunEvent } from '../../orchestrator/steps/context.ts';
import { runPlan, runPlans } from '../../remote/run-plans.ts';
import { answerRun, finishRun, redoTask, resumeRun } from '../../remote/runs.ts';
import { ExitCode } from '../../system/error-codes.ts';
import { hasCode, KtrdrError, messageOf, problemOf } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { margins } from './follow.ts';
import { escalationLines, runLines } from './status.ts';

/** The flags of `run`, `resume`, `redo` and `finish`. */
interface Flags extends RunOptions {
  budget?: number;
  taskTimeout?: number;
  idleTimeout?: number;
  jobs?: number;
  host?: string;
  answer?: string;
  option?: string;
  text?: string;
  giveUp?: true;
  task?: string;
  base?: string;
  detach?: boolean;
  advice?: string;
  onto?: string;
}

const WORST_FIRST = ['interrupted', 'disconnected', 'general', 'occupied', 'failed', 'needsPerson'] as const;

export async function runCommand(terminal: Terminal, plans: string[], flags: Flags): Promise<void> {
  const [plan, ...others] = plans;
  if (plan !== undefined && others.length === 0) {
    const options = {
      sandbox: terminal.sandboxName,
      host: flags.host,
      base: flags.base,
      ...runOptions(flags),
      ...followOne(terminal),
    };
    return runPlan(plan, options).then(
      (run) => promptUntilDone(terminal, run),
      (error: unknown) => {
        if (!hasCode(error, 'plan-done')) throw error;
        terminal.result(nothingToDo(plan), () => [printable(messageOf(error))]);
      },
    );
  }
  if (terminal.sandboxName !== undefined) {
    throw new KtrdrError('usage', 'A sandbox takes one run at a time', {
      hint: 'Leave out --sandbox, and each plan gets a sandbox of its own.',
    });
  }

  const width = Math.max(...plans.map((name) => name.length));
  const outcomes = await runPlans(plans, {
    ...runOptions(flags),
    jobs: flags.jobs,
    host: flags.host,
    base: flags.base,
    signal: terminal.operation.signal,
    // With several runs, only the main steps are shown, each under the name of its plan.
    onEvent(event, name) {
      if ('message' in event)
        terminal.show({ ...event, message: printable(`${name.padEnd(width)} | ${event.message}`) });
    },
  });
  terminal.result(outcomes.map(asJson), () => outcomes.flatMap(asLines));
  const codes = outcomes.map((outcome) =>
    'run' in outcome
      ? exitCodeOf(outcome.run)
      : outcome.error.code === 'plan-done'
        ? 0
        : outcome.error.exitCode,
  );
  process.exitCode = WORST_FIRST.map((name) => ExitCode[name]).find((code) => codes.includes(code)) ?? 0;
}

function asJson(outcome: PlanOutcome): object {
  if ('run' in outcome) return outcome.run;
  if (outcome.error.code === 'plan-done') return nothingToDo(outcome.plan);
  return { plan: outcome.plan, error: problemOf(outcome.error) };
}

/** A finished plan starts no run, and is no failure. */
function nothingToDo(plan: string): object {
  return { id: null, status: 'completed', plan: resolve(plan), tasks: [] };
}

function asLines(outcome: PlanOutcome): string[] {
  if ('run' in outcome) return ['', ...runLines(outcome.run)];
  return ['', `${outcome.plan}: ${outcome.error.message}`, outcome.error.hint].map(printable);
}

export async function resumeCommand(terminal: Terminal, id: string | undefined, flags: Flags): Promise<void> {
  const answer = { answer: answerOf(flags), task: flags.task };
  const options = { run: id, sandbox: terminal.sandboxName, ...answer, ...runOptions(flags) };
  await promptUntilDone(terminal, await resumeRun({ ...options, ...followOne(terminal) }));
}

export async function redoCommand(
  terminal: Terminal,
  id: string | undefined,
  flags: Flags & { task: string },
): Promise<void> {
  const options = { run: id, sandbox: terminal.sandboxName, task: flags.task, advice: flags.advice };
  await promptUntilDone(
    terminal,
    await redoTask({ ...options, ...runOptions(flags), ...followOne(terminal) }),
  );
}

export async function finishCommand(terminal: Terminal, id: string | undefined, flags: Flags): Promise<void> {
  const options = { run: id, sandbox: terminal.sandboxName, onto: flags.onto, ...runOptions(flags) };
  const run = await finishRun({ ...options, ...followOne(terminal) });
  const pullRequest = [
    'gh',
    'pr',
    'create',
    '--head',
    run.branch,
    '--title',
    run.title,
    '--body-file',
    run.report,
  ];
  const next = [
    '',
    'Nothing was pushed. To open a pull request:',
    `  ${run.push}`,
    `  ${pullRequest.map(shellWord).join(' ')}`,
  ];
  terminal.result(run, () => ['', ...runLines(run), ...(run.push ? next.map(printable) : [])]);
  process.exitCode = exitCodeOf(run);
}

function answerOf({ answer, option, text, giveUp }: Flags): Answer | string | undefined {
  if (option !== undefined) return { option };
  if (text !== undefined) return { text };
  return giveUp ? { giveUp } : answer;
}

/** Three flags differ from their options, whose names have a unit. */
function runOptions({
  budget,
  taskTimeout,
  idleTimeout,
  detach,
  ...flags
}: Flags): RunOptions & DetachOption {
  const limits = { budgetUsd: budget, taskTimeoutSeconds: taskTimeout, idleTimeoutSeconds: idleTimeout };
  return { ...withOptions(limits, flags), detach };
}

/** Puts a run's questions to the person at the terminal, if there is one, and then shows how it ended. */
async function promptUntilDone(terminal: Terminal, first: RunSummary): Promise<void> {
  let run = first;
  while (run.status === 'waiting' && run.escalation && terminal.interactive && !run.unattended) {
    for (const line of ['', ...escalationLines(run.escalation)]) terminal.log(line);
    const answered = await promptForAnswer(terminal, run.id, run.escalation);
    if (!answered) break;
    run = answered.status === 'failed' ? answered : await resumeRun({ run: run.id, ...followOne(terminal) });
  }
  const review = [
    '',
    `See its changes: ktrdr orchestrator diff ${run.id}`,
    `Get it ready for a pull request: ktrdr orchestrator finish ${run.id}`,
  ];
  terminal.result(run, () => ['', ...runLines(run), ...(run.status === 'completed' ? review : [])]);
  process.exitCode = exitCodeOf(run);
}

async function promptForAnswer(
  terminal: Terminal,
  runId: string,
  escalation: Escalation,
): Promise<RunSummary | undefined> {
  for (;;) {
    const typed = await terminal.ask('Your answer (Enter to answer later):');
    if (!typed) return undefined;
    const quoted = /^"([^"]*)"$/.exec(typed)?.[1];
    const answer = readAnswer(quoted === undefined ? typed : { text: quoted }, escalation);
    // "stop" is a plausible answer to an agent's question, and giving up can't be undone.
    const isInDoubt = 'giveUp' in answer && escalation.kind === 'question';
    if (isInDoubt && !(await terminal.agrees('Give the run up for good?'))) {
      terminal.log(`To say that to the agent, put it in quotes: "${typed}"`);
      continue;
    }
    try {
      return await answerRun(runId, answer, { escalationId: escalation.id, ...terminal.operation });
    } catch (error) {
      if (!hasCode(error, 'answer-invalid')) throw error;
      terminal.log(messageOf(error), 'yellow');
    }
  }
}

function exitCodeOf({ status }: RunSummary): number {
  if (status === 'completed' || status === 'running') return 0;
  return status === 'failed' ? ExitCode.failed : ExitCode.needsPerson;
}

/** Shows one run in detail, the agent's tool calls included. */
function followOne(terminal: Terminal): Operation<RunEvent> {
  const marginOf = margins();
  return {
    signal: terminal.operation.signal,
    onEvent(event) {
      const margin = marginOf(event);
      if (event.type === 'agent-tool')
        terminal.log(`${margin}${event.tool}: ${firstLine(event.detail)}`, 'dim');
      else if (event.type === 'agent-text') terminal.log(`${margin}${firstLine(event.text)}`, 'dim');
      else if (event.type === 'step') terminal.print(printable(event.message));
      else if (event.type !== 'run-started') terminal.show(event);
    },
  };
}
