// The prompt for an attempt. The verdict's schema is in decide/verdict.ts.

import type { CodingAgent } from '../../agent/types.ts';
import { deferredChecks, stillFailing } from '../decide/red-checks.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { describeCheck, listFiles } from '../record/format.ts';
import {
  type Attempt,
  allAttempts,
  countsAsAttempt,
  findingsOf,
  isDone,
  nameOf,
  type Run,
  type Task,
} from '../record/run.ts';
import { summarizeTask } from '../record/summary.ts';
import { assignmentOf } from './context.ts';

// This limit stops prompts from growing with the length of the plan.
const SUMMARIES_IN_FULL = 10;

interface PromptInput {
  plan: LoadedPlan;
  run: Run;
  task: Task;
  role: Attempt['role'];
  agent: Pick<CodingAgent, 'adapter' | 'variables'>;
  /** Whether the sandbox has what the task's earlier agents left. */
  isContinued: boolean;
  /** For a reviewer: the branch's diff. */
  diff?: string;
}

export function promptFor(input: PromptInput): string {
  const { plan, run, task, agent } = input;
  const deferred = deferredChecks(plan, run, task);
  const parts = [
    assignment(input),
    tagged('plan', [`# ${plan.title}`, plan.background].join('\n\n')),
    ...plan.documents.map(({ name, text }) => tagged('design-document', `(${name})\n\n${text}`)),
    earlierTasks(run),
    stack(agent),
    verification(run.checks.filter((check) => !deferred.has(check))),
    ...alreadyFailing(run, deferred),
    checkOutput(run),
    ...fromAPerson(task),
    bothSides(input),
    lastAttempt(input),
    agent.adapter === 'command' ? VERDICT_BY_EXIT_STATUS : VERDICT,
    run.options.unattended ? QUESTIONS_UNATTENDED : '',
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

function assignment(input: PromptInput): string {
  const { plan, task, role } = input;
  if (task.kind === 'review') return role === 'review' ? review(input) : fixFindings(task);
  if (role === 'task') {
    const body = plan.tasks.find(({ id }) => id === task.id)?.body ?? '';
    const request = task.attempts.some(({ outcome }) => outcome === 'passed')
      ? `Revise the work of ${nameOf(task)} of the plan below. It is committed already, and a person who reviewed it wants it changed.
Do what they say below, or else correct where it falls short of the task. Build on the branch as it is, and keep the other tasks' work.`
      : `Carry out ${nameOf(task)} of the plan below, and no other task: each has an agent of its own.`;
    return `${request}

${tagged('task', `${nameOf(task)}: ${task.title}\n\n${body}`)}`;
  }
  if (task.kind === 'proof') {
    const proof = task.attempts.findLast((attempt) => attempt.role === 'proof');
    const earlierReport = proof === task.attempts.findLast(countsAsAttempt) ? undefined : proof?.failure;
    return `Make this branch work in a clean checkout. The plan's tasks are done and pass in /workspace, but the branch failed
in a new clone, with new images and the data that the run started with. Look for what no commit has: files that git ignores
(\`git status --ignored\`), edits inside submodules, which can't be committed, and migrations that fail when they all run in order.
Leave the tests as strict as they are.${earlierReport ? `\n\n${tagged('proof-report', `${earlierReport.headline}\n${earlierReport.output}`)}` : ''}`;
  }
  const scenario = tagged('scenario', plan.e2e ?? '');
  if (role === 'fix') {
    const test = task.attempts.findLast((attempt) => attempt.role === 'scenario' && attempt.failure);
    const earlierReport =
      test === task.attempts.findLast(countsAsAttempt) ? undefined : test?.failure?.output;
    return `Fix what makes the E2E scenario fail. The plan's tasks are done, and a test of it failed as shown below.
Find the cause and fix the code. Leave the scenario and the tests as strict as they are. Another agent will test it again.

${scenario}${earlierReport ? `\n\n${tagged('test-report', earlierReport)}` : ''}`;
  }
  return `Run the E2E scenario below against the live stack. The plan's tasks are done, and you are their independent tester.
Carry out every step, and check every expectation, those in prose too. Where it names a port, use this stack's.
Change nothing in /workspace: an edit is discarded, and voids your verdict. Keep scratch files in /tmp.
You have completed it only if you saw all of it hold.
If any of it fails, give the step, what you expected and what you saw: another agent will fix it from your words.

${scenario}`;
}

function review({ plan, run, diff = '' }: PromptInput): string {
  const done = new Set(run.tasks.filter(({ status }) => status === 'completed').map(({ id }) => id));
  const tasks = plan.tasks
    .filter(({ id }) => done.has(id))
    .map((one) => `${nameOf(one)}: ${one.title}\n\n${one.body}`);
  const said = run.tasks.flatMap((one) => (one.kind === 'task' ? fromAPerson(one) : []));
  return `Review this branch against the plan below. Its tasks are done and pass their checks, and you are their independent reviewer.
Read all of \`git diff ${run.base} HEAD\`, and the code around it. Look for what a task asks and the code doesn't do, for bugs, security holes
and weakened tests, and for changes that no task asks for. Leave out matters of taste.
Change nothing in /workspace: an edit is discarded, and voids your verdict. Keep scratch files in /tmp.
You have completed it if you find nothing that must be fixed. Otherwise report that it failed, with each finding: its file and line, what is wrong and why.
Another agent will fix it from your words.

${[tagged('tasks', tasks.join('\n\n')), ...said, tagged('diff', diff)].join('\n\n')}`;
}

function fixFindings(task: Task): string {
  return `Fix what a reviewer found in this branch. The plan's tasks are done. Check each finding first, and leave one that is wrong, saying why.
Leave the tests as strict as they are. Another agent will review the branch again.

${tagged('findings', findingsOf(task) ?? '')}`;
}

function earlierTasks(run: Run): string {
  const finished = run.tasks.filter(isDone);
  const entries = finished.map((task, index) => {
    const heading = `${nameOf(task)} (${task.status}): ${task.title}`;
    const isRecent = index >= finished.length - SUMMARIES_IN_FULL;
    return isRecent ? `${heading}\n${summarizeTask(task).summary ?? ''}`.trim() : heading;
  });
  return entries.length === 0 ? '' : tagged('earlier-tasks', entries.join('\n\n'));
}

function stack({ variables }: PromptInput['agent']): string {
  const settings = Object.entries(variables).map(([name, value]) => `  ${name}=${value}`);
  return `The repository is in /workspace. Its Docker Compose stack is running, for you alone, and services that mount the code see your edits.
The project's own addresses lead to it, both localhost:PORT and SERVICE:PORT. So do the ports in these variables of your environment:
${settings.join('\n')}
You have no Docker. \`stack status\`, \`stack logs SERVICE\`, \`stack restart SERVICE\` and \`stack exec SERVICE -- COMMAND\` act on the services.
After a failed attempt, services may be stopped: restart those that you need.
Images are rebuilt and Compose files applied after you finish, or now with \`stack rebuild\`. A change that reaches outside the stack, such as a host mount or a privilege, needs a person's approval.
Keys for outside services are placeholders, so calls to those fail. Leave them as they are.`;
}

function verification(checks: string[]): string {
  const commands = checks.map((check) => `\n  ${check}`).join('');
  return `When you finish, the stack must start and become ready${commands ? `, and these must pass in /workspace:${commands}` : '.'}
Work that passes is committed for you, with every file that git doesn't ignore. Stay on this branch.
Data that you enter by hand is not kept, so put it in migrations or seeds. Commit no secrets, and no file over 10 MB.
Leave the plan as it is: your task is ticked for you. Deleting a test, or changing a script that a check runs, needs a person's approval.`;
}

function alreadyFailing(run: Run, deferred: Map<string, Task>): string[] {
  const failing = stillFailing(run).filter(({ check }) => run.checks.includes(check));
  return failing.map((result) => {
    const fixer = deferred.get(result.check);
    const duty = fixer ? `Leave it to ${nameOf(fixer)}.` : 'It must still pass when you finish.';
    const fact = `${describeCheck(result)} before any task began. ${duty}`;
    return tagged('already-failing', `${fact}\n\n${result.output}`);
  });
}

function checkOutput(run: Run): string {
  if (!run.checkOutput?.length || allAttempts(run).some(({ outcome }) => outcome === 'passed')) return '';
  return `The checks write files that must not be committed. Have git ignore them: ${listFiles(run.checkOutput)}`;
}

function fromAPerson(task: Task): string[] {
  const advice = task.advice?.map(({ text }) =>
    tagged('from-a-person', `The person in charge says: ${text}`),
  );
  return [...answers(task), ...(advice ?? [])];
}

function answers({ attempts }: Task): string[] {
  return attempts.flatMap(({ question, answer, assumed }) => {
    if (!answer) return [];
    // The person's words may refer to the options, as in "the second, but cached".
    const offered = question?.options.map((option) => `- ${option}\n`).join('');
    const asked = question ? `An earlier agent asked: ${question.text}\n${offered}` : '';
    if (assumed)
      return tagged('assumption', `${asked}No person has seen this. Go on as it recommended: ${answer}`);
    return tagged('from-a-person', `${asked}The person in charge says: ${answer}`);
  });
}

/** For work that has been merged with the commits of other tasks. */
function bothSides({ plan, run, task: { merge, attempts } }: PromptInput): string {
  if (!merge) return '';
  const others = run.tasks.filter(({ id }) => merge.tasks.includes(id)).slice(-SUMMARIES_IN_FULL);
  const theirs = others.map((other) =>
    tagged('other-side', `${nameOf(other)}: ${assignmentOf({ plan }, other)}`),
  );
  const summary = attempts.findLast(({ merged }) => merged)?.summary;
  const conflicts = `Both sides changed these files. Where one has conflict markers, resolve them. Where it has none, it is binary or one
side deleted it, and the branch's version is in HEAD:\n${merge.conflicts.map((path) => `  ${path}`).join('\n')}`;
  return [
    `The branch has moved since this task's work began, and /workspace now has the two merged. Both sides must work when you finish.
\`git diff ${merge.base} HEAD\` shows the branch's side. \`git diff HEAD\` and \`git status\` show this task's.`,
    ...theirs,
    summary && tagged('this-side', summary),
    merge.conflicts.length > 0 && conflicts,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function lastAttempt({ task: { attempts }, isContinued }: PromptInput): string {
  const leftovers =
    isContinued && attempts.length > 0
      ? 'An earlier agent worked on this. What it left is still in /workspace: see `git status` and `git log`.'
      : '';
  const failure = attempts.findLast(({ outcome }) => outcome === 'failed' || outcome === 'passed')?.failure;
  if (!failure) return leftovers;
  return [
    `The last attempt failed. ${failure.headline}`,
    failure.kind === 'no-change' &&
      'If the work is still to do, do it. If it truly needs no change, show why in your summary.',
    failure.output && tagged('output', failure.output),
    failure.logs && tagged('service-logs', failure.logs),
    leftovers,
  ]
    .filter(Boolean)
    .join('\n\n');
}

const VERDICT = `No one is watching, so work to the end, then give your verdict with one of these shell commands. Without one, your work counts as failed.
- \`stack verdict completed 'SUMMARY'\` when you have seen it work. The summary, a few sentences on what you did and how you checked it, goes to later agents and into the commit message.
- \`stack verdict failed 'REASON'\` when it doesn't, with what you tried and what stands in the way.
- \`stack verdict question 'QUESTION' --option 'ANSWER' --option 'ANSWER' --recommend 'ANSWER'\` only for a decision that is a person's to make. The task waits for the answer.`;

const VERDICT_BY_EXIT_STATUS = `No one is watching, so work to the end. Exit with status 0 only if you have seen it work.
End your output with a few sentences on what you did, or on what stands in the way.
For a decision that is a person's to make, run \`stack verdict question 'QUESTION'\` and exit.`;

const QUESTIONS_UNATTENDED = `This run is unattended. A question with \`--recommend 'ANSWER'\` gets that answer at once, and a person reads it later.
So recommend only what is safe to do unreviewed. A question without one sets the task aside until a person answers.`;

function tagged(tag: string, text: string): string {
  return `<${tag}>\n${text.trim()}\n</${tag}>`;
}
