// Runs plans without containers: the agent is a list of shell lines, the stack is `stack.local` or `stack.json`, its build is
// `build.sh`, and its data is the file `$DATA`. The agent's own commits are in `refs/own`. Git, the sandbox and the run's files are real.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentResult, CodingAgent } from '../../../src/agent/types.ts';
import { loadPlan } from '../../../src/orchestrator/plan/load.ts';
import { type ResumeOptions, resumeOn } from '../../../src/orchestrator/resume.ts';
import { type RunPlanOptions, runLoadedPlan } from '../../../src/orchestrator/run.ts';
import type { RunEvent, Runtime } from '../../../src/orchestrator/steps/context.ts';
import type { Check } from '../../../src/project/settings.ts';
import { createSandbox } from '../../../src/sandbox/create.ts';
import type { Sandbox } from '../../../src/sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../../../src/sandbox/record/settings.ts';
import { allRecords } from '../../../src/sandbox/record/store.ts';
import { isUntrusted } from '../../../src/sandbox/record/trust.ts';
import type { Stack } from '../../../src/sandbox/stack/stack.ts';
import { markUntrusted } from '../../../src/sandbox/trust/state.ts';
import { KtrdrError } from '../../../src/system/errors.ts';
import type { ProgressEvent } from '../../../src/system/operation.ts';
import { type Files, type Folder, testWorld } from '../../support/index.ts';

/** What one agent does: a shell line, after which it claims to be done unless the other fields say otherwise. */
export type Turn = string | ({ sh?: string } & Partial<AgentResult>);

export const ONE_TASK = '# Tea\n## Task 1: One\n';
export const TWO_TASKS = `${ONE_TASK}## Task 2: Two\n`;
/** A build that notes each `*.sql` in the data, once. */
export const MIGRATE = {
  'build.sh': 'for name in $(ls | grep sql$); do grep -qs $name $DATA || echo $name >> $DATA; done',
};

/** A plan whose tasks depend on none. */
export function independent(count: number): string {
  const task = (id: number) => `## Task ${id}: Part ${id}\n**Depends on:** none\n`;
  return Array.from({ length: count }, (_, index) => task(index + 1)).join('');
}

/** A shell line that waits for a file. */
export function until(file: string): string {
  return `until test -e ${file}; do sleep 0.1; done`;
}

/** `turns` are taken in order. For tasks that run side by side, they are given by the task's id. */
export async function fakeRun(
  plan: string,
  turns: Turn[] | Record<string, Turn[]>,
  checks: Check[] = [],
  files: Files = {},
) {
  const world = testWorld().enter();
  const project = await world.project({
    'plan.md': plan,
    'stack.json': '{"web":{"image":"web:1"}}',
    'ktrdr.yaml': { checks },
    ...files,
  });
  const sandbox = await createSandbox({ name: 'work', cwd: project.path });
  const folder = world.at(sandbox.path);
  world.write({ 'home/data': '' });
  const prompts: string[] = [];
  /** The services of each stack that was applied. */
  const applied: object[] = [];

  const dataOf = ({ name }: Sandbox) => (name.startsWith('fork-') ? `home/data-${name}` : 'home/data');
  const shellIn = (current: Sandbox, line: string) =>
    world.at(current.path).sh(line, { env: { DATA: join(world.path, dataOf(current)) } });
  const taskOf = (prompt: string) => /^(?:Carry out|Revise the work of) Task (\S+)/.exec(prompt)?.[1] ?? '';
  const promptsOf = (id: string) => prompts.filter((prompt) => taskOf(prompt) === id);
  const nextTurn = (prompt: string) =>
    Array.isArray(turns) ? turns[prompts.length] : turns[taskOf(prompt)]?.[promptsOf(taskOf(prompt)).length];

  const stackOf = async (current: Sandbox) => {
    const files = world.at(current.path);
    const text = files
      .read(files.has('stack.local') ? 'stack.local' : 'stack.json')
      .replaceAll('$PWD', current.path);
    const model = { name: current.id, services: JSON.parse(text) };
    return { sandbox: current, settings: await trustedSettingsOf(current), model } as Stack;
  };

  const runtime: Runtime = {
    async startAgent(current) {
      const folder = world.at(current.path);
      if (!isUntrusted(current.id)) await markUntrusted(current, await stackOf(current));
      return {
        adapter: 'claude-code',
        variables: {},
        git: await fakeGit(folder),
        async run(prompt, { signal, budgetUsd } = {}) {
          if (signal?.aborted) return { outcome: 'interrupted', text: '', durationMs: 0 };
          const turn = nextTurn(prompt);
          prompts.push(prompt);
          if (turn === undefined) throw new Error(`The test has no turn for this prompt:\n${prompt}`);
          const { sh = 'true', ...result } = typeof turn === 'string' ? { sh: turn } : turn;
          await shellIn(current, `BUDGET=${budgetUsd}; ${sh}`);
          const verdict = { status: 'completed', text: 'Done' } as const;
          return { outcome: 'success', text: '', verdict, costUsd: 1, durationMs: 1, ...result };
        },
        async exec(command, { signal } = {}) {
          signal?.throwIfAborted();
          const { status, stdout } = await shellIn(current, String(command));
          return { status: status ?? 1, output: stdout, timedOut: false };
        },
        async install() {
          const { setup } = (await trustedSettingsOf(current)).agent;
          const { status, stdout } = await folder.sh(setup ?? 'true');
          if (status !== 0) throw new KtrdrError('setup-failed', stdout, { hint: 'Fix it.' });
        },
        async stop() {},
      };
    },
    async up(current, { approve, signal }) {
      signal?.throwIfAborted();
      const folder = world.at(current.path);
      const stack = await stackOf(current);
      const { services } = stack.model;
      await approve?.(stack);
      if (current.id === sandbox.id) applied.push(services);
      const { status, stdout } = await shellIn(current, 'test ! -e build.sh || sh build.sh');
      if (status !== 0) throw new KtrdrError('compose-failed', stdout, { hint: 'Fix it.' });
      if (folder.has('crash')) throw new KtrdrError('gate-failed', 'web exited', { hint: 'See its log.' });
      return { ...current, services: Object.keys(services).map((name) => ({ name, mayBeJob: false })) };
    },
    async copyFolders(from, to, folders) {
      for (const name of folders) cpSync(join(from.path, name), join(to.path, name), { recursive: true });
    },
    recentLogs: async () => 'the log of web',
    completedJobs: async () => [],
    forksThatFit: async () => Infinity,
    async saveSnapshot(current, { name, signal }) {
      signal?.throwIfAborted();
      world.write({ [`home/${name}`]: world.read(dataOf(current)) });
    },
    async resetData(current, { snapshot, signal }) {
      signal?.throwIfAborted();
      world.write({ [dataOf(current)]: snapshot ? world.read(`home/${snapshot.name}`) : '' });
    },
  };

  return {
    world,
    project,
    sandbox,
    folder,
    runtime,
    prompts,
    promptsOf,
    applied,
    /** Every sandbox that the run has made and not removed. */
    forks: () => allRecords().filter(({ id }) => id !== sandbox.id),
    start: (options: RunPlanOptions = {}, planIn: Folder = project) =>
      runLoadedPlan(
        loadPlan(join(planIn.path, 'plan.md')),
        sandbox,
        { cwd: project.path, ...options },
        runtime,
      ),
    resume: (options: ResumeOptions = {}) => resumeOn(runtime, { cwd: project.path, ...options }),
    /** The subjects of the run's commits, oldest first. */
    commits: async () =>
      (await folder.git('log', '--reverse', '--format=%s', 'main..')).split('\n').filter(Boolean),
  };
}

/** Options that press Ctrl-C as soon as a step with these words begins. */
export function interruptAt(words: string) {
  const controller = new AbortController();
  const onEvent = (event: RunEvent | ProgressEvent) => {
    if (event.type === 'progress' && event.message.includes(words)) controller.abort();
  };
  return { signal: controller.signal, onEvent };
}

async function fakeGit(folder: Folder): Promise<CodingAgent['git']> {
  const head = () => folder.git('rev-parse', 'HEAD');
  const tip = async (): Promise<string> =>
    (await folder.sh('git rev-parse -q --verify refs/own')).stdout.trim() || git.base;
  const git = {
    base: await head(),
    async tree() {
      const { stdout } = await folder.sh(
        'export GIT_INDEX_FILE=$HOME/index-$$; git add --all; git write-tree',
      );
      return stdout.trim();
    },
    async snapshot() {
      const tree = await git.tree();
      return { tree, commit: await folder.git('commit-tree', '-p', await tip(), '-m', 'Snapshot', tree) };
    },
    async commit(message: string, tree = '', { squash = false } = {}) {
      if ((await head()) !== git.base) throw new KtrdrError('branch-moved', 'The branch moved', { hint: '' });
      if (tree === (await folder.git('rev-parse', 'HEAD^{tree}'))) return undefined;
      git.base = await folder.git('commit-tree', '-p', squash ? git.base : await tip(), '-m', message, tree);
      await folder.git('update-ref', '-d', 'refs/own');
      await folder.git('reset', '--quiet', git.base);
      return git.base;
    },
    advance: async () => undefined,
    async sync({ discard = false } = {}) {
      if (!discard) await folder.sh('git update-ref refs/ktrdr/rescue/own refs/own');
      await folder.git('update-ref', '-d', 'refs/own');
      git.base = await head();
    },
  };
  return git;
}
