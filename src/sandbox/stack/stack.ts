import type { ComposeModel } from '../../docker/model.ts';
import { excludeFromGit } from '../../git/repository.ts';
import type { Settings } from '../../project/settings.ts';
import { readText, writeAtomic } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { overlayPath } from '../environment.ts';
import type { Finding } from '../overlay/draft.ts';
import { buildOverlay } from '../overlay/overlay.ts';
import { ENV_FILE, type Sandbox } from '../sandbox.ts';
import { settingsOf } from '../settings.ts';
import { saveRecord } from '../state/records.ts';
import { writeDotenvBlock, writeEnvFile } from './env-file.ts';
import { type Followed, followDotenvs } from './follow-dotenvs.ts';
import { type Placing, reserve } from './place.ts';
import { writableDotenvs } from './plain-compose.ts';
import { baseImagesOf, readSource, withComposeFiles } from './source.ts';
import { withAdditions, withVariables } from './variables.ts';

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
  const known = await withComposeFiles(withAdditions(recorded), settings);
  let [source, dotenvs] = await Promise.all([
    readSource(withVariables(known, settings), options),
    writableDotenvs(known),
  ]);
  let { sandbox, edited, findings } = await settle(known, { ...options, settings, source }, options);
  writeDotenvBlock(sandbox, dotenvs, source.words);

  // The ports come from the model, and the model may depend on them. One more round settles that.
  if (edited || source.differsFor(sandbox)) {
    source = await source.again(sandbox);
    sandbox = await reserve(sandbox, { settings, source }, options);
    writeEnvFile(sandbox);
    writeDotenvBlock(sandbox, dotenvs, source.words);
  }

  const stack = { sandbox, settings, model: source.model };
  const overlay = writeOverlay(stack);
  report([...findings, ...overlay.findings], edited || overlay.changed, options);
  return stack;
}

/** Under the preset, a sandbox gets its slot and ports even when Compose can't be asked. */
export async function prepareWithoutCompose(recorded: Sandbox, options: PrepareOptions): Promise<Sandbox> {
  const settings = await settingsOf(recorded);
  const known = await withComposeFiles(withAdditions(recorded), settings);
  const { sandbox, findings } = await settle(known, { ...options, settings }, options);
  report(findings, true, options);
  return sandbox;
}

export function writeOverlay({ sandbox, settings, model }: Stack): { findings: Finding[]; changed: boolean } {
  const { yaml, findings } = buildOverlay({ model, sandbox, baseImages: baseImagesOf(model), ...settings });
  const changed = yaml !== readText(overlayPath(sandbox), 16);
  if (changed) writeAtomic(overlayPath(sandbox), yaml);
  return { findings, changed };
}

export function keepOutOfGit(commonDir: string): void {
  excludeFromGit(commonDir, [`/${ENV_FILE}`, '/.env', '*.ktrdr-tmp']);
}

/** Reserves the ports, and puts them in `.env.sandbox` and the copied `.env` files. */
async function settle(known: Sandbox, placing: Placing, operation: Operation): Promise<Followed> {
  const followed = followDotenvs(
    await reserve(known, placing, operation),
    known.ports,
    placing.source?.model,
  );
  writeEnvFile(saveRecord(followed.sandbox));
  return followed;
}

function report(findings: Finding[], isNew: boolean, operation: Operation): void {
  const due = findings.filter(({ kind }) => kind === 'shared' || (kind === 'changed' && isNew));
  for (const { message, hint } of new Map(due.map((finding) => [finding.message, finding])).values()) {
    notice(operation, message, hint);
  }
}
