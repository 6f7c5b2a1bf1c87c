// Reads an agent's work from the project's repository, where the agent can't change what git reports.

import { basename, join } from 'node:path';
import type { FilesSnapshot } from '../../agent/types.ts';
import { blobSizes, changedFiles, type FileChange, forEachAddedLine, isFile } from '../../git/changes.ts';
import { commitsBetween } from '../../git/marked-commits.ts';
import { committedText, ignoredFiles } from '../../git/repository.ts';
import { isDotenvFile, isOwnFile } from '../../sandbox/files/copied.ts';
import { withoutBlock } from '../../sandbox/files/env-file.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { placeholdersOf, realSecrets } from '../../sandbox/trust/secrets/mask.ts';
import { readText, unlessUnreadable } from '../../system/files.ts';
import { byteSize } from '../../system/text.ts';
import { mentions, needsApproval } from '../decide/protected-work.ts';
import type { Failure, Task } from '../record/run.ts';
import { assignmentOf, type Context, readChecks, startingFiles } from './context.ts';
import { guardedFiles } from './plan-guard.ts';

const LARGEST_FILE_BYTES = 10_000_000;
const LISTED_FILES = 20;
const TEMPLATE = /example|sample|template|dist|default/i;

/** Formats that their issuers made recognisable. Their documentation's samples end in EXAMPLE. */
const CREDENTIAL =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(\s*$|\\n\w)|\b(AKIA(?!\w*EXAMPLE)[A-Z\d]{16}\b|gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{80}|glpat-[\w-]{20}|[sr]k_live_\w{24}|sk-(ant|proj)-[\w-]{80}|xox[bp]-\d{10,}-[\w-]{20})/;

/**
 * Refuses files that must never enter history. If one of the agent's own commits has such a file or edits the plan,
 * they are all dropped, so that no ref keeps it and the work becomes one commit.
 */
export async function refuseUnfitFiles(
  context: Context,
  task: Task,
  { commit }: FilesSnapshot,
): Promise<Failure | undefined> {
  const { sandbox, agent } = context;
  const problems = await unfitFiles(context, task, commit);
  for (const own of await commitsBetween(sandbox.gitDir, agent.git.base, commit)) {
    // The snapshot may itself be the agent's last commit. Its plan has our tick.
    const isUnfit =
      own === commit
        ? problems.length > 0
        : (await unfitFiles(context, task, own)).length > 0 || (await editsPlan(context, task, own));
    if (!isUnfit) continue;
    await agent.git.sync({ discard: true });
    break;
  }
  if (problems.length === 0) return undefined;
  const advice = 'Delete each, take the secret out of it, or have git ignore it and stop tracking it.';
  const output = [...problems.slice(0, LISTED_FILES), '', advice].join('\n');
  return { kind: 'unfit-files', headline: `The work can't be committed: ${problems[0]}`, output };
}

/** The task may have begun with a plan that is not committed yet. Adding that is no edit. */
async function editsPlan(context: Context, task: Task, commit: string): Promise<boolean> {
  const { base } = context.agent.git;
  const sinceBase = await changedFiles(context.sandbox, base, commit);
  const sinceStart = await changedFiles(context.sandbox, await startingFiles(context, task), commit);
  return guardedFiles(context, task).some((file) =>
    [sinceBase, sinceStart].every((changes) => changes.some(({ path }) => path === file)),
  );
}

async function unfitFiles(context: Context, task: Task, commit: string): Promise<string[]> {
  const { sandbox, agent } = context;
  const changes = (await changedFiles(sandbox, agent.git.base, commit)).filter(({ after }) => isFile(after));
  const versions = changes.flatMap(({ before, after }) => [before, after].filter(isFile));
  const sizes = await blobSizes(
    sandbox,
    versions.map(({ id }) => id),
  );
  const sizeOf = (version: FileChange['after']) => sizes.get(version?.id ?? '') ?? 0;
  const large = changes
    .filter(({ before, after }) => sizeOf(after) > LARGEST_FILE_BYTES && sizeOf(before) <= LARGEST_FILE_BYTES)
    .map(
      ({ path, after }) =>
        `${path} has ${byteSize(sizeOf(after))}, and the limit is ${byteSize(LARGEST_FILE_BYTES)}`,
    );
  // Searching a large file would take long, for an attempt that has failed already.
  if (large.length > 0 || changes.length === 0) return large;

  const added = changes.filter(({ before }) => !before).map(({ path }) => path);
  const secrets = realSecrets(sandbox);
  // Code with one stops working once the real value is back, and a forge's secret scanning would refuse the push.
  const placeholders = placeholdersOf(sandbox);
  const envFiles = await ignoredEnvFiles(context);
  const problems = new Map<string, string>();
  const copiedLines = new Map<string, Set<string>>();
  await forEachAddedLine(sandbox, agent.git.base, commit, (path, line) => {
    const secret = secrets.find(({ value }) => line.includes(value));
    const placeholder = placeholders.find(({ value }) => line.includes(value));
    if (secret) problems.set(path, `${path} has the value of ${secret.name}`);
    else if (placeholder)
      problems.set(
        path,
        `${path} has the placeholder of ${placeholder.name}. Read that setting, or make up a value`,
      );
    else if (CREDENTIAL.test(line)) problems.set(path, `${path} has a private key or an access token`);
    if (envFiles.some(({ assignments }) => assignments.has(line.trim())))
      copiedLines.set(path, (copiedLines.get(path) ?? new Set<string>()).add(line.trim()));
  });
  const checkOutput = new Set(context.run.checkOutput);
  for (const path of added) {
    if (checkOutput.has(path) && !mentions(assignmentOf(context, task), path))
      problems.set(path, `${path} is written by the checks, so git must ignore it`);
    const copied = copiedLines.get(path);
    const original = envFiles.find(({ assignments }) => [...assignments].every((line) => copied?.has(line)));
    if (Object.hasOwn(sandbox.copied, path)) problems.set(path, `${path} is one of the user's ignored files`);
    else if (original && !TEMPLATE.test(basename(path)))
      problems.set(path, `${path} is a copy of ${original.file}`);
  }
  return [...problems.values()];
}

async function ignoredEnvFiles({ sandbox }: Context): Promise<{ file: string; assignments: Set<string> }[]> {
  const files = (await ignoredFiles(sandbox)).filter(
    (file) => isDotenvFile(file) && isOwnFile(sandbox, file),
  );
  return files.flatMap((file) => {
    const text = withoutBlock(unlessUnreadable(() => readText(join(sandbox.path, file))) ?? '');
    const assignments = text.split('\n').flatMap((line) => (/^[^#]*=./.test(line) ? line.trim() : []));
    return assignments.length > 0 ? { file, assignments: new Set(assignments) } : [];
  });
}

/** What in `tree` needs a person's approval, and doesn't have it yet. */
export async function unapprovedWork(
  context: Context,
  task: Task,
  tree: string,
  ticked?: string,
): Promise<string[]> {
  const { sandbox, agent } = context;
  const { base } = agent.git;
  const { protect: globs } = await trustedSettingsOf(sandbox);
  const pathsOf = async (options = {}) =>
    (await changedFiles(sandbox, base, tree, options))
      .map(({ path }) => path)
      .filter((path) => path !== ticked);
  const changed = await pathsOf();
  const before = readerOf(context, base);
  const after = readerOf(context, tree);
  const findings = await needsApproval({
    assignment: assignmentOf(context, task),
    checks: await readChecks(context),
    changed,
    protected: globs.length > 0 ? await pathsOf({ globs }) : [],
    removedServices:
      task.start?.services?.filter((name) => !sandbox.services.some((own) => own.name === name)) ?? [],
    before,
    after: (path) => (changed.includes(path) ? after(path) : before(path)),
  });
  return findings.filter((finding) => !task.approved?.includes(finding));
}

function readerOf({ sandbox }: Context, revision: string): (path: string) => Promise<string | undefined> {
  const texts = new Map<string, Promise<string | undefined>>();
  return (path) => {
    const text = texts.get(path) ?? committedText({ gitDir: sandbox.gitDir }, path, revision);
    texts.set(path, text);
    return text;
  };
}
