import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import {
  ancestors,
  isInside,
  listFolder,
  readText,
  realPath,
  unlessUnreadable,
  workingFolder,
} from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { parseObject } from '../../system/state-file.ts';
import { encodeLike } from './encode.ts';
import { parsePlan, tickTask } from './parse.ts';
import type { DesignDocument, LoadedPlan, PlanTask } from './plan.ts';

const LIMIT_MIB = 4;
/** About 75,000 tokens, which leaves most of a model's context for the work. */
const CONTEXT_LIMIT_CHARS = 300_000;

export interface LoadPlanOptions extends Operation {
  /** What a relative path starts from. Defaults to the current folder. */
  cwd?: string;
}

/** Reads a plan and its design documents. Needs neither Docker nor a model. */
export function loadPlan(file: string, options: LoadPlanOptions = {}): LoadedPlan {
  const cwd = workingFolder(options.cwd);
  const path = realPath(resolve(cwd, file));
  const text = readText(path, LIMIT_MIB);
  if (text === undefined) {
    throw new KtrdrError('plan-missing', `There is no plan at ${path}`, {
      hint: 'Give the path of a Markdown plan, a tasks.json or a prd.json.',
    });
  }
  const plan = parsePlan(text, file, currentTag(path));
  for (const warning of plan.warnings)
    notice(options, { code: 'plan-warning', subject: path, message: warning });
  const leaveOut = (name: string, error: unknown) => {
    const message = `The design document ${name} is left out: ${messageOf(error)}`;
    notice(options, { code: 'document-left-out', subject: name, message });
  };
  const documents = plan.documentNames.flatMap((name) => {
    try {
      return [readDocument(name, path, cwd)];
    } catch (error) {
      if (hasCode(error, 'file-too-large', 'not-text')) throw error;
      leaveOut(name, error);
      return [];
    }
  });
  const loaded = { ...plan, path, documents };
  // Nobody asked for these, so one that can't be used never stops a run.
  for (const name of companionsOf(path)) {
    try {
      const document = readDocument(name, path, cwd);
      if (document.path === path || documents.some((other) => other.path === document.path)) continue;
      if (sizeOf(loaded) + document.text.length > CONTEXT_LIMIT_CHARS)
        throw new Error('it does not fit in the prompt');
      documents.push(document);
    } catch (error) {
      leaveOut(name, error);
    }
  }
  return loaded;
}

/** The bytes of a copy of `plan` with a task ticked. Its encoding and its line endings stay. */
export function tickedBytes(copy: string, plan: LoadedPlan, task: Pick<PlanTask, 'id' | 'title'>): Buffer {
  const ticked = tickTask(readText(copy, LIMIT_MIB) ?? '', copy, task, plan.tag);
  return encodeLike(readFileSync(copy), ticked);
}

/** The documents that belong with a plan by their names and their place, relative to its folder. */
function companionsOf(path: string): string[] {
  const [folder, name] = [dirname(path), basename(path).toLowerCase()];
  const among = (inner: string, pattern: RegExp) =>
    (unlessUnreadable(() => listFolder(join(folder, inner))) ?? [])
      .filter((file) => pattern.test(file))
      .sort()
      .map((file) => join(inner, file));
  if (name === 'tasks.json')
    return basename(dirname(folder)) === '.taskmaster' ? among('../docs', /^prd\.(md|txt)$/i) : [];
  // In a folder such as Downloads, a neighbour has nothing to do with the plan.
  if (name !== 'tasks.md' && name !== 'plan.md' && !checkoutRoot(folder)) return [];
  const common = among('.', /^(spec|design|requirements)\.md$/i);
  if (name !== 'tasks.md') return common;
  const specs = among('specs', /^[^.]+$/).map((inner) => join(inner, 'spec.md'));
  const changed = existsSync(join(folder, 'proposal.md'))
    ? specs.filter((spec) => existsSync(join(folder, spec)))
    : [];
  return [...common, ...among('.', /^(plan|proposal|data-model)\.md$/i), ...changed];
}

/** The tag that Task Master is working on, which it stores beside the folder of its tasks. */
function currentTag(planPath: string): string | undefined {
  const folder = dirname(dirname(planPath));
  if (basename(folder) !== '.taskmaster') return undefined;
  const tag = parseObject(readText(join(folder, 'state.json')) ?? '')?.currentTag;
  return typeof tag === 'string' ? tag : undefined;
}

function sizeOf({ background, documents }: LoadedPlan): number {
  return documents.reduce((sum, { text }) => sum + text.length, background.length);
}

/** Every agent gets the plan's introduction and documents whole. An `earlier` version was accepted already. */
export function assertFitsPrompt(plan: LoadedPlan, earlier?: LoadedPlan): void {
  if (sizeOf(plan) <= Math.max(CONTEXT_LIMIT_CHARS, earlier ? sizeOf(earlier) : 0)) return;
  const message = `The introduction and design documents of ${plan.path} have ${sizeOf(plan)} characters, and the limit is ${CONTEXT_LIMIT_CHARS}`;
  const hint =
    'Shorten them, or take a document out of the front matter and name its path in the tasks that need it.';
  throw new KtrdrError('plan-too-large', message, { hint });
}

/** The relative paths of the plan and its documents that are inside `folder`. They need not be committed. */
export function planFilesIn(folder: string, plan: LoadedPlan): string[] {
  const paths = [plan.path, ...plan.documents.map(({ path }) => path)];
  return paths.filter((path) => isInside(folder, path)).map((path) => relative(folder, path));
}

function readDocument(name: string, planPath: string, cwd: string): DesignDocument {
  const ownRoot = checkoutRoot(dirname(planPath));
  const folders = [dirname(planPath), ownRoot ?? checkoutRoot(cwd)].filter((folder) => folder !== undefined);
  for (const path of folders.map((folder) => realPath(resolve(folder, name)))) {
    if (!existsSync(path)) continue;
    // An agent may have written a plan in a repository, and its documents go into the next agent's prompt.
    if (ownRoot && !isInside(ownRoot, path)) throw new Error('it is outside the repository');
    return { name, path, text: readText(path) ?? '' };
  }
  throw new Error('it was found neither beside the plan nor in the root of the repository');
}

function checkoutRoot(folder: string): string | undefined {
  return ancestors(folder).find((candidate) => existsSync(join(candidate, '.git')));
}
