import { join } from 'node:path';
import type { ComposeModel } from '../../docker/model.ts';
import { usesPreset } from '../../project/preset.ts';
import type { Settings } from '../../project/settings.ts';
import { reserveDiskSpace } from '../../system/disk-space.ts';
import { readDotenv } from '../../system/dotenv.ts';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { readText, writeAtomic } from '../../system/files.ts';
import { allEnded, notice, type Operation, withoutRepeatedNotices } from '../../system/operation.ts';
import { storedRules } from '../files/filter-state.ts';
import { makePrivateMounts } from '../files/private-mounts.ts';
import type { Finding } from '../overlay/draft.ts';
import { privateOriginals } from '../overlay/mounts.ts';
import { buildOverlay, type Overlay } from '../overlay/overlay.ts';
import type { SharingInput } from '../overlay/share.ts';
import type { SlotChoice } from '../ports/allocate.ts';
import { overlayPath } from '../record/environment.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { ignoredSettings, settingsOf } from '../record/settings.ts';
import { isUntrusted, readTrust } from '../record/trust.ts';
import type { Project } from '../worktree/identity.ts';
import { closedNetworkOf, prepareClosedNetwork } from './closed-network.ts';
import { baseImagesOf, writeDockerfiles } from './dockerfiles.ts';
import type { StackFiles } from './files.ts';
import { ignoreComposeDotenv, warnOfPlainCompose } from './plain-compose.ts';
import { type Allocation, reserve } from './plan.ts';
import { resolveCompose, withComposeFiles } from './resolve.ts';
import { withAdditions, withVariables } from './variables.ts';

/** A sandbox whose record, variables and overlay match its files as they are now. */
export interface Stack {
  sandbox: Sandbox;
  settings: Settings;
  /** The user's files as Compose resolves them for this sandbox, without the overlay. */
  model: ComposeModel;
  /** The same files before interpolation, as text. */
  source?: string;
}

type PrepareOptions = Operation & Pick<Allocation, 'newSlot'>;

/** Reads the sandbox's files, and brings everything that we derive from them up to date. Needs no engine. */
export async function prepareStack(recorded: Sandbox, options: PrepareOptions): Promise<Stack> {
  const settings = await settingsOf(recorded);
  const ignored = await ignoredSettings(recorded);
  if (ignored) notice(options, ignored);
  const known = await withComposeFiles(withAdditions(recorded), settings);
  const [resolved, files] = await allEnded([
    resolveCompose(withVariables(known, settings), options),
    openFiles(known, settings, options),
  ]).finally(() => options.signal?.throwIfAborted());
  let source = resolved;
  const reserved = await reserve(known, { ...options, settings, source }, options);
  let { sandbox, edited, findings } = await files.write(reserved, source);

  // The ports come from the model, and the model may depend on the ports, so resolve it once more.
  if (edited || source.differsFor(sandbox)) {
    source = await source.again(sandbox);
    const planned = await reserve(sandbox, { settings, source }, options);
    sandbox =
      JSON.stringify(planned) === JSON.stringify(sandbox)
        ? planned
        : (await files.write(planned, source)).sandbox;
  }

  reserveDiskSpace();
  const stack = { sandbox, settings, model: source.model, source: source.text };
  makePrivateMounts(sandbox, privateOriginals(sharingOf(stack)), options);
  const overlay = writeOverlay(stack);
  report(findings, true, options);
  report(overlay.findings, edited || overlay.changed, options);
  return stack;
}

export function sharingOf({ sandbox, settings, model }: Stack): SharingInput {
  return { sandbox, model, share: settings.share, closed: isUntrusted(sandbox.id) };
}

export function overlayOf({ sandbox, settings, model }: Stack, rules = storedRules(sandbox)): Overlay {
  const { withheld } = readTrust(sandbox.id);
  const dotenv = readDotenv(join(sandbox.path, '.env'));
  return buildOverlay({
    model,
    sandbox,
    withheld,
    dotenv,
    closed: closedNetworkOf(sandbox, settings),
    needOverlay: rules?.needOverlay,
    baseImages: baseImagesOf(model, sandbox),
    ...settings,
  });
}

/** Throws if the stack would share something that `share:` doesn't list. Call it before anything is created. */
export function assertIsolated(stack: Stack): void {
  const blocked = overlayOf(stack).findings.filter(({ kind }) => kind === 'blocked');
  if (blocked.length === 0) return;
  const problems = blocked.map(({ message }) => message);
  const message = [
    "Nothing was started, as the stack can't be kept apart from the main checkout's:",
    ...problems,
  ];
  const hint = [...new Set(blocked.map((finding) => finding.hint))].join(' ');
  throw new KtrdrError('not-isolated', message.join('\n  '), { hint });
}

export function writeOverlay(stack: Stack): { findings: Finding[]; changed: boolean } {
  const { sandbox, model } = stack;
  prepareClosedNetwork(sandbox, stack.settings, model);
  const { yaml, findings, dockerfiles } = overlayOf(stack);
  writeDockerfiles(dockerfiles, model, sandbox);
  const changed = yaml !== readText(overlayPath(sandbox), 16);
  if (changed) writeAtomic(overlayPath(sandbox), yaml);
  return { findings, changed };
}

/** Loaded while Compose is at work, since it brings a YAML parser and the filter's program. */
async function openFiles(sandbox: Sandbox, settings: Settings, options: PrepareOptions): Promise<StackFiles> {
  const { openStackFiles } = await import('./files.ts');
  return openStackFiles(sandbox, settings, { ...options, searchSources: sandbox.slot === 0 });
}

function report(findings: Finding[], isNew: boolean, operation: Operation): void {
  const due = findings.filter(({ kind }) => kind === 'shared' || (kind !== 'own' && isNew));
  const once = withoutRepeatedNotices(operation);
  for (const finding of due) notice(once, finding);
}

/** Allocates a new checkout's slot and ports, and writes its variables and overlay. */
export async function provision(
  checkout: Sandbox,
  project: Project,
  newSlot: SlotChoice | undefined,
  operation: Operation,
): Promise<Sandbox> {
  const { composeFiles } = await withComposeFiles(checkout, await settingsOf(checkout));
  const preset = composeFiles.length === 0 ? !project.hasCompose : usesPreset(composeFiles);
  const sandbox = { ...checkout, composeFiles, preset };
  await ignoreComposeDotenv(sandbox, operation);
  return assignSlot(sandbox, newSlot, operation);
}

/** The preset knows its ports, so such a sandbox gets them even when Compose can't resolve its files. */
export async function assignSlot(
  sandbox: Sandbox,
  newSlot: SlotChoice | undefined,
  operation: Operation,
): Promise<Sandbox> {
  try {
    const stack = await prepareStack(sandbox, { ...operation, newSlot });
    warnOfPlainCompose(stack.sandbox, operation);
    return stack.sandbox;
  } catch (error) {
    if (!sandbox.preset || !hasCode(error, 'no-compose-file', 'compose-failed', 'program-missing'))
      throw error;
    notice(operation, {
      code: 'stack-unreadable',
      subject: sandbox.name,
      message: `The stack can't start yet. ${messageOf(error)}`,
    });
    const settings = await settingsOf(sandbox);
    const known = await withComposeFiles(withAdditions(sandbox), settings);
    const files = await openFiles(known, settings, operation);
    const written = await files.write(await reserve(known, { settings, newSlot }, operation));
    report(written.findings, true, operation);
    return written.sandbox;
  }
}
