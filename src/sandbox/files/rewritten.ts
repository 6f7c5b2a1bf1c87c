// Makes a sandbox's files name the sandbox, so that a plain command typed there never reaches the main checkout's stack.
// Files that git sees go through a filter, which keeps the changes out of `git status` and of commits.
import { lstatSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  filteredPaths,
  filterPath,
  installFilter,
  isRacy,
  removeFilter,
  whileRewriting,
} from '../../git/filter.ts';
import { indexedContent } from '../../git/filter-process.ts';
import { ignoredFiles, listFiles, trackedFiles } from '../../git/repository.ts';
import type { Settings } from '../../project/settings.ts';
import { hasCode } from '../../system/errors.ts';
import {
  isInside,
  isRegularFile,
  readBytes,
  realPath,
  writeAtomic,
  writeIfChanged,
} from '../../system/files.ts';
import { allEnded, type Operation } from '../../system/operation.ts';
import type { Finding } from '../overlay/draft.ts';
import { ENV_FILE, hasFolder, type Sandbox, type SandboxPort, statePath } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import { digestOf, isOwnFile } from './copied.ts';
import { withoutBlock } from './env-file.ts';
import { findEdits } from './filter/edits.ts';
import { clean, decode, type Filter, MAX_FILE_BYTES, planSmudge, smudge } from './filter/filter.ts';
import { isScriptOrConfiguration } from './filter/host-addresses.ts';
// oxlint-disable-next-line import/default -- the bundler makes that export.
import program from './filter/program.ts?node';
import {
  applyEdits,
  type Edit,
  FILE_PATTERNS,
  isBareName,
  kindOf,
  LABEL_SUBJECT,
  lookUp,
  type Rules,
} from './filter/rules.ts';
import { historiesOf, storedRules } from './filter-state.ts';

/** A checkout's files, by relative path. */
export interface Listing {
  /** Tracked, or untracked and not ignored. */
  visible: string[];
  ignored: string[];
  /** Those that `rewrite` in the settings matches. */
  chosen: string[];
}

export interface Rewritten {
  sandbox: Sandbox;
  findings: Finding[];
  /** The files that changed on disk. */
  changed: string[];
}

export interface Rewriter {
  listing: Listing;
  /** The rules of the last rewrite. */
  earlier?: Rules;
  /** A file's text without our changes. */
  originalText: (path: string) => string | undefined;
  rewrite: (sandbox: Sandbox, rules: Rules, known: Known) => Promise<Rewritten>;
}

interface Known {
  /** The ports that an ignored file may have from before. */
  previous: readonly SandboxPort[];
  /** The tracked files in which a search found a name for this machine. */
  withAddresses: readonly string[];
}

/** Does all that needs no Compose model, so that it can run while Compose resolves one. */
export async function prepareRewriter(
  sandbox: Sandbox,
  settings: Settings,
  operation: Operation,
): Promise<Rewriter> {
  const earlier = storedRules(sandbox);
  const [listing, chooseFiles] = await allEnded([
    listCheckout(sandbox, settings),
    installFilter(sandbox, { program, spareAttributes: statePath(sandbox.id, 'attributes') }, operation),
  ]);
  for (const path of listing.ignored) if (kindOf(path) === 'env') copyLinkedFile(sandbox, path);
  const originalText = originalTextIn(sandbox, listing, earlier);
  return {
    listing,
    earlier,
    originalText,
    rewrite(current, rules, { previous, withAddresses }) {
      const isFirst = !storedRules(current);
      writeIfChanged(filterPath(current, 'rules.json'), JSON.stringify(rules), 0o644);
      // A file keeps the filter for as long as it may hold our changes.
      const recorded = historiesOf(current).visible.all();
      const candidates = [...withAddresses, ...listing.visible.filter(isBareName)];
      const found = [...new Set(candidates)].filter((path) =>
        isScriptOrConfiguration(path, isBareName(path) ? originalText(path) : ''),
      );
      const others = [...Object.keys(rules.files), ...found, ...recorded.map(({ path }) => path)];
      chooseFiles(
        Object.values(FILE_PATTERNS).flat(),
        [...new Set(others)].filter((path) => !kindOf(path)).sort(),
      );
      return rewriteFiles(current, listing, { rules, isFirst, previous, found });
    },
  };
}

/** `earlier` are the rules that the files were last rewritten with. */
export function originalTextIn(
  sandbox: Sandbox,
  listing: Listing,
  earlier = storedRules(sandbox),
): Rewriter['originalText'] {
  const ignored = new Set(listing.ignored);
  return (path) => {
    const content = readOwnFile(sandbox, path);
    const filter = earlier && filterFor(sandbox, earlier, ignored.has(path));
    return decode(content && filter ? clean(path, content, filter) : content)?.text;
  };
}

/** Gives the files their original text, and removes the filter. For a folder that stops being a sandbox. */
export async function restoreFiles(sandbox: Sandbox): Promise<void> {
  const rules = storedRules(sandbox);
  // The folder may have become another sandbox since.
  if (rules && rules.id !== sandbox.id) return;
  if (rules && hasFolder(sandbox))
    await rewriteFiles(sandbox, await listCheckout(sandbox, { rewrite: [] }), {
      rules,
      restore: true,
      previous: [],
    });
  await removeFilter(sandbox);
}

/** An ignored file without our changes. Undefined for a symlink and for a large file. */
export function readIgnoredFile(sandbox: Sandbox, path: string): Buffer | undefined {
  const [onDisk, rules] = [readOwnFile(sandbox, path), storedRules(sandbox)];
  const content = onDisk && Buffer.from(withoutBlock(onDisk.toString('latin1')), 'latin1');
  return content && rules
    ? clean(path, content, filterFor(sandbox, { ...rules, blocks: {} }, true))
    : content;
}

/** Replaces an ignored file, with our changes made first, so that at no time does it name the main checkout's stack. */
export function writeIgnoredFile(sandbox: Sandbox, path: string, original: Buffer, modeIfNew: number): void {
  const location = join(sandbox.path, path);
  const rules = storedRules(sandbox);
  const content = rules
    ? smudge(path, original, filterFor(sandbox, { ...rules, blocks: {} }, true))
    : original;
  const block = Buffer.from((rules && lookUp(rules.blocks, path)) ?? '', 'latin1');
  writeAtomic(
    location,
    Buffer.concat([content, block]),
    isRegularFile(location) ? lstatSync(location).mode : modeIfNew,
  );
}

export async function listCheckout(
  sandbox: Sandbox,
  { rewrite }: Pick<Settings, 'rewrite'>,
): Promise<Listing> {
  // A new worktree has only what git and we have put there, which spares two walks through its folders.
  const isNew = sandbox.pending?.verb === 'create';
  const globs = rewrite.flatMap((pattern) => [pattern, join(pattern, '**')]);
  const [visible, ignored, ...chosen] = await allEnded([
    listFiles(sandbox, ['--cached', '--deduplicate', ...(isNew ? [] : ['--others', '--exclude-standard'])]),
    isNew ? [] : ignoredFiles(sandbox),
    ...(globs.length > 0 ? [trackedFiles(sandbox, globs), ignoredFiles(sandbox, globs)] : []),
  ]);
  // A file that we copied may have been added to git since.
  const copied = Object.keys(sandbox.copied);
  const seen = new Set(copied.length > 0 ? visible : []);
  const unseen = new Set([...ignored, ...copied.filter((path) => !seen.has(path))]);
  unseen.delete(ENV_FILE);
  return { visible, ignored: [...unseen], chosen: chosen.flat() };
}

/** A link to one of main's env files would keep main's ports. In an untrusted sandbox it may be a way to ask for secrets. */
function copyLinkedFile({ id, path: folder, mainPath }: Sandbox, path: string): void {
  const link = join(folder, path);
  const target = realPath(link);
  const isMains =
    mainPath && !isInside(folder, target) && isInside(mainPath, target) && isRegularFile(target);
  if (!isMains || !isInside(folder, realPath(dirname(link))) || isUntrusted(id)) return;
  writeAtomic(link, Buffer.from(withoutBlock(readBytes(target)), 'latin1'), lstatSync(target).mode);
}

interface Change {
  rules: Rules;
  /** Whether no file has been rewritten yet. */
  isFirst?: boolean;
  /** Brings the originals back. */
  restore?: boolean;
  /** Scripts and configuration that no pattern matches, and that may name main's stack. */
  found?: readonly string[];
  previous: readonly SandboxPort[];
}

async function rewriteFiles(sandbox: Sandbox, listing: Listing, change: Change): Promise<Rewritten> {
  const histories = historiesOf(sandbox);
  const named = new Set([
    ...[...histories.visible.all(), ...histories.ignored.all()].map(({ path }) => path),
    ...Object.keys(change.rules.files),
    ...(change.found ?? []),
    // An ignored file that wasn't copied may be a program's data.
    ...Object.keys(sandbox.copied).filter((path) => isScriptOrConfiguration(path)),
  ]);
  const mayNeed = (path: string) => named.has(path) || kindOf(path);
  const plan = (paths: string[], isIgnored: boolean) =>
    paths.filter(mayNeed).flatMap((path) => planFile(sandbox, path, isIgnored, change) ?? []);
  const [visible, ignored] = [plan(listing.visible, false), plan(listing.ignored, true)];

  // Git has one filter for a file. With another, such as git-crypt's, our changes would be committed.
  const filtered = await filteredPaths(
    sandbox,
    visible.flatMap(({ path, edits }) => (edits.length > 0 ? path : [])),
  );
  const refused = visible.filter(({ path, edits }) => edits.length > 0 && !filtered.has(path));
  const restored = refused.flatMap(
    ({ path }) => planFile(sandbox, path, false, { ...change, restore: true }) ?? [],
  );
  const accepted = [...visible.filter((file) => !refused.includes(file)), ...restored];

  const isNew = sandbox.pending?.verb === 'create' && accepted.some(({ differs }) => differs);
  // In a new worktree, git would also keep running the filter for the files that it has only just checked out.
  const due = accepted.flatMap(({ path, differs }) =>
    differs || (isNew && isRacy(join(sandbox.path, path))) ? path : [],
  );
  await whileRewriting(sandbox, due, () => {
    for (const file of accepted) file.write();
  });

  const copied = { ...sandbox.copied };
  for (const file of ignored) {
    const isUntouched = file.differs && digestOf(join(sandbox.path, file.path)) === copied[file.path];
    file.write();
    // The rewrite must not count as the user's edit.
    if (isUntouched) copied[file.path] = digestOf(join(sandbox.path, file.path));
  }
  const changed = [...accepted, ...ignored].filter(({ differs }) => differs);
  return {
    sandbox: { ...sandbox, copied },
    findings: [...changed.flatMap(describeChange), ...refused.map(describeRefusal)],
    changed: changed.map(({ path }) => path),
  };
}

interface PlannedFile {
  path: string;
  edits: Edit[];
  differs: boolean;
  /** Reads the file again, since it may have been edited while git ran. */
  write: () => void;
}

function planFile(
  sandbox: Sandbox,
  path: string,
  isIgnored: boolean,
  change: Change,
): PlannedFile | undefined {
  const { rules, isFirst, restore, previous } = change;
  // `writeDotenvBlock` adds the block to an ignored file, so it is no part of that file's history.
  const filter = filterFor(sandbox, isIgnored ? { ...rules, blocks: {} } : rules, isIgnored);
  const plan = () => {
    const onDisk = readOwnFile(sandbox, path);
    if (!onDisk) return undefined;
    const content = isIgnored ? Buffer.from(withoutBlock(onDisk.toString('latin1')), 'latin1') : onDisk;
    const cleaned = isFirst ? content : clean(path, content, filter);
    const wanted = restore
      ? { content: cleaned, edits: [], record: () => {} }
      : planSmudge(path, isIgnored ? withMainsPorts(path, cleaned, filter, previous) : cleaned, filter);
    return { ...wanted, differs: !wanted.content.equals(content) };
  };

  const first = plan();
  if (!first) return undefined;
  const write = () => {
    const now = first.differs ? plan() : first;
    now?.record();
    const location = join(sandbox.path, path);
    if (now?.differs) writeAtomic(location, now.content, lstatSync(location).mode);
  };
  return { path, edits: first.edits, differs: first.differs, write };
}

/** An ignored file may have the sandbox's ports with no record of it: from an earlier release, or typed in before a move. */
function withMainsPorts(
  path: string,
  content: Buffer,
  filter: Filter,
  previous: readonly SandboxPort[],
): Buffer {
  const file = decode(content);
  const current = new Set(Object.values(filter.rules.ports));
  const isRecorded = filter.history.of(path).length > 0;
  const back = previous.filter(
    ({ original, published }) =>
      original && filter.rules.ports[original] && !(isRecorded && current.has(published)),
  );
  if (!file || back.length === 0) return content;
  const ports = Object.fromEntries(back.map(({ published, original = 0 }) => [published, original]));
  const variables = Object.fromEntries(back.map(({ variable, original = 0 }) => [variable, original]));
  const edits = findEdits(path, file.text, { ...filter.rules, ports, variables, keptVariables: {} });
  const ofPorts = edits.filter(({ was, value }) => String(ports[Number(was)]) === value);
  return file.encode(applyEdits(file.text, ofPorts));
}

function filterFor(sandbox: Sandbox, rules: Rules, isIgnored: boolean): Filter {
  const { visible, ignored } = historiesOf(sandbox);
  if (isIgnored) return { rules, history: ignored };
  return {
    rules,
    history: visible,
    indexed: (path) => indexedContent(path, [`--git-dir=${sandbox.gitDir}`]),
  };
}

/** Undefined for a symlink, which a container may have planted, for a large file, and for one that isn't the user's. */
function readOwnFile(sandbox: Sandbox, path: string): Buffer | undefined {
  const location = join(sandbox.path, path);
  try {
    const isReadable = isOwnFile(sandbox, path) && lstatSync(location).size <= 2 * MAX_FILE_BYTES;
    return isReadable ? readFileSync(location) : undefined;
  } catch (error) {
    if (hasCode(error, 'EACCES', 'ENOENT')) return undefined;
    throw error;
  }
}

/** Names only the ports and names, since the rest of a value may be a secret. */
function describeChange({ path, edits }: PlannedFile): Finding[] {
  const changes = new Set(
    edits.flatMap(({ was, value, subject }) =>
      was && value && subject !== LABEL_SUBJECT ? `${was} → ${value}` : [],
    ),
  );
  if (changes.size === 0) return [];
  const listed = [...changes].slice(0, 5).join(', ') + (changes.size > 5 ? ', ...' : '');
  return [
    {
      kind: 'changed',
      code: 'file-rewritten',
      subject: path,
      message: `${path} names this sandbox: ${listed}`,
    },
  ];
}

function describeRefusal({ path, edits }: PlannedFile): Finding {
  const values = [...new Set(edits.flatMap(({ was }) => was || []))].join(', ');
  return {
    kind: 'shared',
    code: 'file-not-rewritten',
    subject: path,
    message: `${path} has another git filter, so it still names the main checkout's stack${values && ` (${values})`}`,
    hint: "Run commands that read it through 'ktrdr sandbox run' or 'ktrdr sandbox compose'.",
  };
}
