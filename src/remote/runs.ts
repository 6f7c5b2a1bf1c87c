// The orchestrator's functions on an existing run, for a run on any machine. Each finds the machine, and calls the
// function of the same name there.
import { resolveCommit } from '../git/refs.ts';
import { type FinishedRun, type FinishOptions, pushCommand } from '../orchestrator/finish.ts';
import type { RunSelector, Wanted } from '../orchestrator/record/find.ts';
import type { Answer } from '../orchestrator/record/run.ts';
import type { RunSummary } from '../orchestrator/record/summary.ts';
import type { AnswerOptions } from '../orchestrator/resume.ts';
import type { RunEvent } from '../orchestrator/steps/context.ts';
import type { Operation, ProgressEvent } from '../system/operation.ts';
import { findRemoteRun } from './find-run.ts';
import { bringingHome, modelVariables, updateProject } from './mirrors.ts';
import { nameOf } from './on-host/location.ts';
import { RUN_FUNCTIONS, type RunFunctions } from './on-host/runs.ts';
import { type Mirror, workerOf } from './record/mirror.ts';
import { type CallInput, call } from './session/call.ts';
import { checkedRun } from './transfer/checked.ts';
import { fetchWork } from './transfer/fetch.ts';
import { BRANCHES } from './transfer/refs.ts';

/** What a function does: `drives` may start an agent, `steers` changes the run in another way, and `reads` doesn't. */
type Effect = 'drives' | 'steers' | 'reads';

export const resumeRun = routed('resumeRun', 'unfinished', 'drives');
export const redoTask = routed('redoTask', 'latest', 'drives');
export const tellRun = routed('tellRun', 'active', 'steers');
export const pauseRun = routed('pauseRun', 'active', 'steers');
export const stopRun = routed('stopRun', 'active', 'steers');
export const runDetails = routed('runDetails', 'latest', 'reads');
export const readRunEvents = routed('readRunEvents', 'latest', 'reads');
export const runDiff = routed('runDiff', 'latest', 'reads');
export const runPatch = routed('runPatch', 'latest', 'reads');

/** A branch that was rebased on a host doesn't replace this machine's by itself, and until it has, `push` is null. */
export async function finishRun(options: FinishOptions = {}): Promise<FinishedRun> {
  const remote = await findRemoteRun(options, 'latest');
  // Only this machine knows whether the new base is reviewed, and the proof's sandbox starts from it.
  const onto =
    remote && options.onto && (await resolveCommit({ gitDir: remote.mirror.commonDir }, options.onto));
  if (onto) await updateProject(remote.mirror, { starts: [onto] }, options);
  const run = await routed(
    'finishRun',
    'latest',
    'drives',
  )({ ...options, run: remote?.run.id ?? options.run });
  if (!remote || run.push === null) return run;
  const { mirror } = remote;
  const isHome = (await resolveCommit({ gitDir: mirror.commonDir }, BRANCHES + run.branch)) === run.commit;
  if (isHome) return { ...run, push: await pushCommand(mirror, run.branch) };
  // Another command's fetch, such as the dashboard's, may have got the one notice that says why.
  await fetchWork(mirror, { signal: options.signal, onEvent: options.onEvent, remindOf: run.branch });
  return { ...run, push: null };
}

export function answerRun(
  run: string,
  answer: Answer | string,
  options: AnswerOptions = {},
): Promise<RunSummary> {
  return routed('answerRun', 'latest', 'steers')({ ...options, run, answer });
}

function routed<Name extends keyof RunFunctions>(
  name: Name,
  wanted: Wanted,
  effect: Effect,
): RunFunctions[Name] {
  const anywhere = async (options: RunSelector & Operation = {}) => {
    const remote = await findRemoteRun(options, wanted);
    if (!remote) return RUN_FUNCTIONS[name](options as never);
    const { mirror, run } = remote;
    const own = { ...options, run: run.id, sandbox: undefined };
    if (effect === 'reads')
      return call(workerOf(mirror), 'orchestrate', request(mirror, name, own), { signal: options.signal });
    if (effect === 'drives') await updateProject(mirror, {}, options);
    return changeRun(mirror, name, own, effect === 'drives');
  };
  return anywhere as RunFunctions[Name];
}

/** Calls a function that returns a run, and brings its work home. */
export async function changeRun(
  mirror: Mirror,
  name: keyof RunFunctions,
  options: Operation,
  drives: boolean,
): Promise<RunSummary> {
  let recording: Promise<unknown> | undefined;
  const onEvent = (event: ProgressEvent | RunEvent) => {
    // From here on this machine knows the run, whatever becomes of the connection.
    if (event.type === 'run-started')
      recording ??= fetchWork(mirror, { onEvent: options.onEvent }).catch(() => {});
    options.onEvent?.(
      (event.type === 'run-started'
        ? { ...event, run: checkedRun(mirror, event.run) }
        : event) as ProgressEvent,
    );
  };
  const settings = { signal: options.signal, onEvent, durable: true, env: drives ? modelVariables() : {} };
  const run = await bringingHome(mirror, options, () =>
    call<'orchestrate', RunEvent>(
      workerOf(mirror),
      'orchestrate',
      request(mirror, name, options),
      settings,
    ).finally(() => recording),
  );
  return checkedRun(mirror, run as RunSummary);
}

function request(mirror: Mirror, name: keyof RunFunctions, options: object): CallInput<'orchestrate'> {
  return { mirror: nameOf(mirror), name, options: { ...options, cwd: undefined, signal: undefined } };
}
