import { hasObject } from '../git/commits.ts';
import { type DiffFile, diffFiles, type Patch, type PatchOptions, patchBetween } from '../git/diff.ts';
import { resolveCommit } from '../git/refs.ts';
import { maskAll, secretMask } from '../sandbox/trust/secrets/mask.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { findRun, findTask, type RunSelector } from './record/find.ts';
import { describeBase, shortCommit } from './record/format.ts';
import { committedAttempts, nameOf, type Run, type Task } from './record/run.ts';
import { tipOf } from './workspace/history.ts';

export interface RunDiff {
  sections: DiffSection[];
}

/** What changed between two commits or trees. */
export interface DiffSection {
  title: string;
  from: string;
  to: string;
  /** False for work that hasn't passed, or was discarded. */
  committed: boolean;
  files: DiffFile[];
}

type Range = Omit<DiffSection, 'files'>;

/** The files that a run's branch changes, or each commit of one task. Work that isn't committed comes last. */
export async function runDiff(options: RunSelector & Operation & { task?: string } = {}): Promise<RunDiff> {
  const run = await findRun(options, 'latest');
  const gitDir = run.sandbox.commonDir;
  const ranges =
    options.task === undefined
      ? await rangesOfRun(run)
      : await rangesOfTask(run, findTask(run, options.task));
  const sections: DiffSection[] = [];
  for (const range of ranges) {
    if ((await hasObject(gitDir, range.from)) && (await hasObject(gitDir, range.to))) {
      const files = await diffFiles({ gitDir }, range.from, range.to);
      if (files.length > 0) sections.push({ ...range, files });
    } else if (range.committed) {
      const message = `The commits of run ${run.id} are no longer in ${gitDir}`;
      throw new KtrdrError('not-found', message, { hint: `If you pushed ${run.branch}, fetch it again.` });
    }
  }
  return maskAll({ sections }, secretMask(run.sandbox));
}

/** The unified diff of a section of `runDiff`, with secrets masked. */
export async function runPatch(
  options: RunSelector & Operation & PatchOptions & Pick<DiffSection, 'from' | 'to'>,
): Promise<Patch> {
  const { from, to } = options;
  if (![from, to].every((id) => /^[\da-f]{40,64}$/.test(id))) {
    const hint = "Pass the 'from' and 'to' of one of the diff's sections.";
    throw new KtrdrError('usage', 'A patch is between two full object ids', { hint });
  }
  const { sandbox } = await findRun(options, 'latest');
  const { patch, truncated } = await patchBetween({ gitDir: sandbox.commonDir }, from, to, options);
  return { patch: secretMask(sandbox)(patch), truncated };
}

async function rangesOfRun(run: Run): Promise<Range[]> {
  const title = `${run.branch}, from ${describeBase(run)}`;
  return [
    { title, from: run.base, to: await tipOf(run), committed: true },
    ...run.tasks.flatMap(uncommitted),
  ];
}

async function rangesOfTask(run: Run, task: Task): Promise<Range[]> {
  const ranges = committedAttempts(run).flatMap(({ task: owner, base, commit }): Range[] => {
    const title = `${nameOf(task)}: ${task.title} (${shortCommit(commit)})`;
    return owner === task ? [{ title, from: base, to: commit, committed: true }] : [];
  });
  const repository = { gitDir: run.sandbox.commonDir };
  for (const ref of task.status === 'skipped' ? task.rescued.slice(-1) : []) {
    const [from, to] = [await resolveCommit(repository, `${ref}^`), await resolveCommit(repository, ref)];
    if (from && to)
      ranges.push({ title: `${nameOf(task)}: discarded, in ${ref}`, from, to, committed: false });
  }
  return [...ranges, ...uncommitted(task)];
}

function uncommitted(task: Task): Range[] {
  const { start, attempts, shelf } = task;
  if (shelf)
    return [
      {
        title: `${nameOf(task)}: not committed, in ${shelf.ref}`,
        from: shelf.base,
        to: shelf.commit,
        committed: false,
      },
    ];
  const last = attempts.findLast(({ tree }) => tree);
  if (!start || !last?.tree || last.outcome === 'passed') return [];
  const title = `${nameOf(task)}: not committed, as its last attempt left it`;
  return [{ title, from: start.commit, to: last.tree, committed: false }];
}
