// The settings that the main checkout's ktrdr.yaml lacks, and saving them there.
import { statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { parseDocument } from 'yaml';
import { resolveModel } from '../../docker/compose.ts';
import { discoverRepository, trackedFiles } from '../../git/repository.ts';
import { findComposeFiles } from '../../project/compose-files.ts';
import { parseSettings } from '../../project/parse-settings.ts';
import { readSettingsText, SETTINGS_FILE, type Settings } from '../../project/settings.ts';
import { readUsersDotenv } from '../../sandbox/files/env-file.ts';
import { isUntrusted } from '../../sandbox/record/trust.ts';
import { KtrdrError } from '../../system/errors.ts';
import {
  isInside,
  readBytes,
  readText,
  realPath,
  unlessMissing,
  unlessUnreadable,
  writeAtomic,
} from '../../system/files.ts';
import { notice } from '../../system/operation.ts';
import type { Context } from '../context.ts';
import { runningFiles } from '../main-stack.ts';
import type { Checkout } from './checkout.ts';
import { type CodeService, inferSettings, type Proposal } from './infer.ts';
import { codeServices } from './services.ts';

const LOCKFILE_LIMIT_MIB = 32;
const COMPOSE_FILE = /^(docker-)?compose([.-][\w.-]+)?\.ya?ml$/;
const NOT_FOR_DEVELOPMENT = /prod|stag|deploy|release|example|override|\b(ci|tests?|e2e)\b/;

/** A key that has a value, even an empty one, is the user's choice and gets no proposal. */
export async function proposeSettings(context: Context): Promise<Proposal[]> {
  const { root, gitDir } = await mainCheckout(context);
  const text = readSettingsText(join(root, SETTINGS_FILE)) ?? '';
  const settings = parseSettings(text, SETTINGS_FILE);
  const checkout: Checkout = {
    files: await trackedFiles({ gitDir, path: root }, ['**']),
    read: (path) => unlessUnreadable(() => readText(join(root, path), LOCKFILE_LIMIT_MIB)),
    installedHook: unlessUnreadable(() => readText(join(gitDir, 'hooks', 'pre-commit'))),
  };
  const inUse = await findComposeFiles({ gitDir, path: root }, settings, readUsersDotenv(root)).catch(
    () => [],
  );
  const compose = settings.compose ? undefined : await proposeCompose(context, root, inUse, checkout);
  const files = compose?.value.map((file) => join(root, file)) ?? inUse;
  const services = await servicesOf(files, root, settings, checkout).catch(() => []);

  const document = parseDocument(text, { merge: true });
  const given = (document.toJS() ?? {}) as Record<string, Record<string, unknown> | null>;
  return [...(compose ? [compose] : []), ...inferSettings(checkout, services)].filter(({ key }) => {
    const [first = '', second] = key.split('.');
    return ((second ? given[first]?.[second] : given[first]) ?? undefined) === undefined;
  });
}

/** Adds the proposals to the main checkout's file, and returns its path. */
export async function saveProposals(context: Context, proposals: readonly Proposal[]): Promise<string> {
  const { root, adopted } = await mainCheckout(context);
  const file = join(root, SETTINGS_FILE);
  if (proposals.length === 0) return file;
  const text = withProposals(readSettingsText(file) ?? '', proposals);
  parseSettings(text, file);
  const target = realPath(file);
  const mode = (unlessMissing(() => statSync(target).mode) ?? 0o644) & 0o777;
  writeAtomic(target, readBytes(file).includes('\r\n') ? text.replaceAll('\n', '\r\n') : text, mode);
  if (adopted) {
    const message = `${root} is a sandbox itself, so its new settings don't count yet`;
    const hint = "Review the file, then run 'ktrdr sandbox init' there.";
    notice(context.operation, { code: 'setting-ignored', subject: SETTINGS_FILE, message, hint });
  }
  return file;
}

/** The text of a `ktrdr.yaml` with the proposals added. Its comments and its other keys stay. */
export function withProposals(text: string, proposals: readonly Proposal[]): string {
  const document = parseDocument(text, { merge: true });
  // A file with no keys may still have comments, which belong at the top.
  const isBlank = document.toJS() === null;
  const edited = isBlank ? parseDocument('') : document;
  for (const { key, value } of proposals) {
    const path = key.split('.');
    if (path.length > 1 && !edited.get(path[0])) edited.set(path[0], edited.createNode({}));
    edited.setIn(path, edited.createNode(value));
  }
  const comments = isBlank && text.trim() ? `${text.trimEnd()}\n` : '';
  return comments + edited.toString({ lineWidth: 0, flowCollectionPadding: false });
}

async function mainCheckout(context: Context): Promise<{ root: string; gitDir: string; adopted: boolean }> {
  const { mainPath, commonDir } = (await context.sandbox()) ?? (await discoverRepository(context.cwd));
  if (!mainPath) {
    const hint = `Write ${SETTINGS_FILE} by hand, and commit it on the default branch.`;
    throw new KtrdrError('not-a-checkout', 'A bare repository has no main checkout to read settings from', {
      hint,
    });
  }
  const adopted = (await context.catalog()).all.find(({ path }) => path === mainPath);
  if (adopted && isUntrusted(adopted.id)) {
    const hint = `Review its files, and then: ktrdr sandbox trust --sandbox ${adopted.name}`;
    throw new KtrdrError('usage', `${mainPath} is untrusted, so no settings are taken from its files`, {
      hint,
    });
  }
  return { root: mainPath, gitDir: commonDir, adopted: adopted !== undefined };
}

/** The files that the main stack runs with. Or else, where Compose would find none, the one that is for development. */
async function proposeCompose(
  context: Context,
  root: string,
  inUse: readonly string[],
  { files }: Checkout,
): Promise<(Proposal & { value: string[] }) | undefined> {
  const running = await runningFiles(context, root, inUse).catch(() => undefined);
  if (running?.isSame) return undefined;
  if (running?.files.every((file) => isInside(root, file)))
    return {
      key: 'compose',
      value: running.files.map((file) => relative(root, file)),
      sources: ['the running stack'],
    };
  const candidates = files.filter(
    (file) => COMPOSE_FILE.test(basename(file)) && !NOT_FOR_DEVELOPMENT.test(file),
  );
  const value = candidates.length > 1 ? candidates.filter((file) => /dev|local/.test(file)) : candidates;
  return inUse.length === 0 && value.length === 1
    ? { key: 'compose', value, sources: ["the file's name"] }
    : undefined;
}

async function servicesOf(
  files: readonly string[],
  root: string,
  { profiles = [] }: Settings,
  checkout: Checkout,
): Promise<CodeService[]> {
  if (files.length === 0) return [];
  const model = await resolveModel(
    { name: 'ktrdr-doctor', engine: {}, files, profiles, env: process.env },
    {},
  );
  return codeServices(model, profiles, root, checkout);
}
