import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { ComposeModel } from '../docker/model.ts';
import { excludeFromGit, isIgnored } from '../git/repository.ts';
import type { Settings } from '../project/settings.ts';
import type { Variables } from '../system/dotenv.ts';
import { readText, unlessMissing, writeAtomic } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { readOwnVariables, writeDotenvBlock, writeEnvFile } from './env-file.ts';
import { overlayPath } from './environment.ts';
import { followDotenvs } from './follow-dotenvs.ts';
import type { Finding } from './overlay/draft.ts';
import { buildOverlay } from './overlay/overlay.ts';
import { type Placing, reserve } from './place.ts';
import { saveRecord } from './records.ts';
import { ENV_FILE, type Sandbox } from './sandbox.ts';
import { settingsOf } from './settings.ts';
import { readSource, type Source, withComposeFiles } from './source.ts';
import { withVariables } from './variables.ts';

/** A sandbox whose record, variables and overlay match its files as they are now. */
export interface Stack {
  sandbox: Sandbox;
  settings: Settings;
  /** The user's files as Compose resolves them for this sandbox, without the overlay. */
  model: ComposeModel;
}

export type PrepareOptions = Operation & Pick<Placing, 'newSlot'>;

/** Reads the sandbox's files, and brings everything that we derive from them up to date. Needs no engine. */
export async function prepareStack(recorded: Sandbox, options: PrepareOptions): Promise<Stack> {
  const settings = await settingsOf(recorded);
  const found = foundVariables(recorded);
  const known = await withComposeFiles(recorded, settings);
  const before = { ...known, variables: withVariables(known, settings, found).variables };
  const finish = (placed: Sandbox) =>
    withVariables({ ...placed, variables: recorded.variables }, settings, found);
  const [first, dotenv] = await Promise.all([readSource(before, options), mayWriteDotenv(recorded)]);

  const writeFiles = (sandbox: Sandbox, { words }: Source) => {
    writeEnvFile(sandbox);
    if (dotenv) writeDotenvBlock(sandbox, (name) => words.has(name));
  };

  let source = first;
  let sandbox = await reserve(before, { ...options, settings, source }, finish, options);
  const followed = followDotenvs(sandbox, recorded.ports, source.model);
  sandbox = saveRecord({ ...sandbox, copied: followed.copied });
  writeFiles(sandbox, source);

  if (followed.edited || dependsOnChange(source, before.variables, sandbox.variables)) {
    source = await source.again(sandbox);
    sandbox = await reserve(sandbox, { settings, source }, finish, options);
    writeFiles(sandbox, source);
  }

  const stack = { sandbox, settings, model: source.model };
  const { findings, changed } = writeOverlay(stack);
  report([...followed.findings, ...findings], changed || followed.edited, options);
  return stack;
}

export function writeOverlay({ sandbox, settings, model }: Stack): { findings: Finding[]; changed: boolean } {
  const { yaml, findings } = buildOverlay({ model, sandbox, ...settings });
  const changed = yaml !== readText(overlayPath(sandbox), 16);
  if (changed) writeAtomic(overlayPath(sandbox), yaml);
  return { findings, changed };
}

/** Under the preset, a sandbox gets its slot and ports even when Compose can't be asked. */
export async function prepareWithoutCompose(recorded: Sandbox, options: PrepareOptions): Promise<Sandbox> {
  const settings = await settingsOf(recorded);
  const finish = (placed: Sandbox) => withVariables(placed, settings, foundVariables(recorded));
  const placed = await reserve(
    await withComposeFiles(recorded, settings),
    { ...options, settings },
    finish,
    options,
  );
  const { copied, findings } = followDotenvs(placed, recorded.ports, undefined);
  writeEnvFile(placed);
  report(findings, true, options);
  return saveRecord({ ...placed, copied });
}

export function keepOutOfGit(commonDir: string): void {
  excludeFromGit(commonDir, [`/${ENV_FILE}`, '/.env', '*.ktrdr-tmp']);
}

/** A new sandbox takes nothing from a `.env.sandbox` that came with its folder. */
function foundVariables(sandbox: Sandbox): Variables {
  return sandbox.slot === 0 ? {} : readOwnVariables(sandbox.path);
}

/** Not when it is tracked, and not when it is the user's symlink or a Python environment's folder. */
async function mayWriteDotenv(sandbox: Sandbox): Promise<boolean> {
  const isFileOrAbsent = unlessMissing(() => lstatSync(join(sandbox.path, '.env')))?.isFile() ?? true;
  return isFileOrAbsent && isIgnored(sandbox, '.env');
}

function dependsOnChange({ words }: Source, before: Variables, after: Variables): boolean {
  return Object.keys({ ...before, ...after }).some((name) => words.has(name) && before[name] !== after[name]);
}

function report(findings: Finding[], isNew: boolean, operation: Operation): void {
  const due = findings.filter(({ kind }) => kind === 'shared' || (kind === 'changed' && isNew));
  for (const { message, hint } of new Map(due.map((finding) => [finding.message, finding])).values()) {
    notice(operation, message, hint);
  }
}
