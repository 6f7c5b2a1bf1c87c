import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { ancestors, isInside, readText, realPath, workingFolder } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { parsePlan } from './parse.ts';
import type { DesignDocument, LoadedPlan } from './plan.ts';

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
  const markdown = readText(path, LIMIT_MIB);
  if (markdown === undefined) {
    throw new KtrdrError('plan-missing', `There is no plan at ${path}`, {
      hint: 'Give the path of a Markdown file with task headings.',
    });
  }
  const plan = parsePlan(markdown, file);
  for (const warning of plan.warnings)
    notice(options, { code: 'plan-warning', subject: path, message: warning });
  const documents = plan.documentNames.flatMap((name) => {
    try {
      return [readDocument(name, path, cwd)];
    } catch (error) {
      if (hasCode(error, 'file-too-large', 'not-text')) throw error;
      const message = `The design document ${name} is left out: ${messageOf(error)}`;
      notice(options, { code: 'document-left-out', subject: name, message });
      return [];
    }
  });
  return { ...plan, path, documents };
}

/** Every agent gets the plan's introduction and documents whole. An `earlier` version was accepted already. */
export function assertFitsPrompt(plan: LoadedPlan, earlier?: LoadedPlan): void {
  const sizeOf = ({ background, documents }: LoadedPlan) =>
    documents.reduce((sum, { text }) => sum + text.length, background.length);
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
