// Work that could pass by lowering the bar. It waits for a person, unless the task asked for it.
import { posix } from 'node:path';
import type { Check } from '../../project/settings.ts';
import { SETTINGS_FILE } from '../../project/settings.ts';
import { firstLine } from '../record/format.ts';
import { type ReadFile, scriptsOf } from './check-scripts.ts';

export interface Work {
  /** The task's own title and text. */
  assignment: string;
  checks: readonly Check[];
  changed: readonly string[];
  /** Those of `changed` that `protect:` lists. */
  protected: readonly string[];
  removedServices: readonly string[];
  before: ReadFile;
  after: ReadFile;
}

const TEST_NAME = /(^|\/)test_[^/]+\.py$|[._-](test|spec|cy)\.\w+$|[a-z\d](Tests?|Spec)\.\w+$/;
const TEST_FOLDER =
  /(^|\/)(tests?|specs?|__tests__|e2e)\/.*\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|php|exs|sh|bats|sql|feature)$/;
const NO_OP = /^\s*((true|:|exit 0|echo\b.*|#.*)\s*)?$/;
const TEST_CASE =
  /^\s*((it|test)(\.(each|concurrent|only))?\s*[("'`]|(async )?def test_|func Test|(public )?function test|@Test\b|#\[(\w+::)?test\b|\[(Fact|Test|Theory)\]|Scenario:)/gm;

/** A line for each thing in the work that needs a person's approval. */
export async function needsApproval(work: Work): Promise<string[]> {
  const findings = [
    ...(await deletedTests(work)).map((file) => [file, `deletes tests in ${file}`]),
    ...work.protected.map((file) => [file, `changes ${file}, which is protected`]),
    ...work.changed.filter((file) => file === SETTINGS_FILE).map((file) => [file, `changes ${file}`]),
    ...work.removedServices.map((name) => [name, `removes the service ${name}, which the gate checked`]),
  ];
  const unasked = findings.flatMap(([subject = '', line = '']) =>
    mentions(work.assignment, subject) ? [] : line,
  );
  return [...unasked, ...(await changedScripts(work))];
}

/** Whether the text has the file's path, or its name with no other folder before it. */
export function mentions(text: string, path: string): boolean {
  const words = text.split(/[^\p{L}\p{N}_@./-]+/u).map((word) => word.replace(/^\.\/|\.+$/g, ''));
  return (
    words.includes(path) ||
    words.includes(posix.basename(path)) ||
    (/[^\w./-]/.test(path) && text.includes(path))
  );
}

/** Test cases are counted over all the files, so moving or renaming some deletes none. */
async function deletedTests({ changed, before, after }: Work): Promise<string[]> {
  const losses = new Map<string, number>();
  for (const file of changed.filter(isTest)) {
    const [old = '', current = ''] = await Promise.all([before(file), after(file)]);
    // A file in which we never recognised a test case counts as one, unless it is empty.
    const hadCases = old.match(TEST_CASE) !== null;
    const count = (text: string) => text.match(TEST_CASE)?.length ?? Number(!hadCases && text.trim() !== '');
    losses.set(file, count(old) - count(current));
  }
  const net = [...losses.values()].reduce((sum, loss) => sum + loss, 0);
  const shrunk = [...losses].flatMap(([file, loss]) => (loss > 0 ? file : []));
  if (net > 0) return shrunk;

  // New tests don't make up for a file that is gone, unless its test cases went with them.
  const texts = await Promise.all([...losses.keys()].map(after));
  const gone: string[] = [];
  for (const file of shrunk) {
    const old = ((await before(file)) ?? '').split('\n');
    const cases = old.filter((line) => line.match(TEST_CASE));
    const wanted = (cases.length > 0 ? cases : old.filter((line) => line.trim()).slice(-1)).map((line) =>
      line.trim(),
    );
    const isMoved = wanted.every((line) => texts.some((text) => text?.includes(line)));
    if (!isMoved && (await after(file)) === undefined) gone.push(file);
  }
  return gone;
}

async function changedScripts({ assignment, checks, changed, before, after }: Work): Promise<string[]> {
  const findings = new Map<string, string>();
  // A service may have any folder of the repository as its working folder.
  const withScripts = changed.filter((file) => /\/(package\.json|[Mm]akefile|[Jj]ustfile)$/.test(file));
  const folders = new Set(['.', ...withScripts.map((file) => posix.dirname(file))]);
  const commands = checks.flatMap((check) =>
    typeof check === 'string'
      ? [[check, '.'] as const]
      : [...folders].map((folder) => [check.run, folder] as const),
  );
  for (const [check, folder] of commands) {
    const [old, current] = await Promise.all([
      scriptsOf(check, before, folder),
      scriptsOf(check, after, folder),
    ]);
    for (const [key, { file, text }] of old) {
      // Adding to a test is ordinary work, also where a check names it.
      if (TEST_NAME.test(file) || !changed.includes(file) || current.get(key)?.text === text) continue;
      // A task names package.json to add a dependency, which is no reason for a check to stop checking.
      const isEmptied = runsNothing(current.get(key)?.text ?? text) && !runsNothing(text);
      if (isEmptied || !mentions(assignment, file))
        findings.set(file, `changes what the check "${firstLine(check)}" runs, in ${file}`);
    }
  }
  return [...findings.values()];
}

function runsNothing(script: string): boolean {
  return script.split(/[\n;]|&&/).every((command) => NO_OP.test(command));
}

function isTest(path: string): boolean {
  return TEST_NAME.test(path) || TEST_FOLDER.test(path);
}
