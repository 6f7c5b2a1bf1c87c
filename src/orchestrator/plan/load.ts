import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { isInside, readText, realPath } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { parsePlan } from './parse.ts';
import type { DesignDocument, LoadedPlan } from './plan.ts';

const LIMIT_MIB = 4;

export interface LoadPlanOptions extends Operation {
  /** What a relative path starts from. Defaults to the current folder. */
  cwd?: string;
}

/** Reads a plan and its design documents. Needs neither Docker nor a model. */
export function loadPlan(file: string, options: LoadPlanOptions = {}): LoadedPlan {
  const path = realPath(resolve(options.cwd ?? '', file));
  const markdown = readText(path, LIMIT_MIB);
  if (markdown === undefined) {
    throw new KtrdrError('plan-missing', `There is no plan at ${path}`, {
      hint: 'Give the path of a Markdown file with task headings.',
    });
  }
  const plan = parsePlan(markdown, file);
  for (const warning of plan.warnings) notice(options, warning);
  const documents = plan.documentNames.flatMap((name) => {
    try {
      return [readDocument(name, path, options.cwd)];
    } catch (error) {
      notice(options, `The design document ${name} is left out: ${messageOf(error)}`);
      return [];
    }
  });
  return { ...plan, path, documents };
}

function readDocument(name: string, planPath: string, cwd = '.'): DesignDocument {
  const ownRoot = checkoutAround(dirname(planPath));
  const folders = [dirname(planPath), ownRoot ?? checkoutAround(resolve(cwd))].filter(
    (folder) => folder !== undefined,
  );
  for (const path of folders.map((folder) => realPath(resolve(folder, name)))) {
    if (!existsSync(path)) continue;
    // An agent may have written a plan in a repository, and its documents go into the next agent's prompt.
    if (ownRoot && !isInside(ownRoot, path)) throw new Error('it lies outside the repository');
    return { name, path, text: readText(path) ?? '' };
  }
  throw new Error('it was found neither beside the plan nor in the root of the repository');
}

function checkoutAround(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : checkoutAround(dirname(folder));
}
