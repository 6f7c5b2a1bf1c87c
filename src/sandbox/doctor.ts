import { rmSync } from 'node:fs';
import { engineVersion } from '../docker/api.ts';
import { composeVersion } from '../docker/compose.ts';
import { currentEndpoint } from '../docker/engine.ts';
import { gitVersion } from '../git/git.ts';
import { usesPreset } from '../project/preset.ts';
import { explain, hasCode } from '../system/errors.ts';
import { homePath, uniqueSuffix, workingFolder, writeAtomic } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { plural } from '../system/text.ts';
import { loadCatalog } from './catalog.ts';
import type { Finding } from './overlay/draft.ts';
import { buildOverlay } from './overlay/overlay.ts';
import { blankSandbox, hasFolder, type Sandbox, sandboxHolding } from './record/sandbox.ts';
import { settingsOf } from './record/settings.ts';
import { planStack } from './stack/plan.ts';
import { baseImagesOf, resolveCompose, withComposeFiles } from './stack/resolve.ts';
import { withVariables } from './stack/variables.ts';
import { type Project, projectAt } from './worktree/identity.ts';

export interface DoctorOptions extends Operation {
  /** Any folder of the project. Default: the current one. */
  cwd?: string;
}

export interface DoctorCheck {
  name: string;
  ok: boolean;
  detail: string;
  hint?: string;
}

export interface DoctorReport {
  ok: boolean;
  checks: DoctorCheck[];
  /** What is isolated and what is shared, for the sandbox at `cwd` or else for the project's next one. */
  isolation: Finding[];
}

/** Checks git, Docker and the project's files. A failed check is part of the report, and is not thrown. */
export async function doctor(options: DoctorOptions = {}): Promise<DoctorReport> {
  const checks: DoctorCheck[] = [];
  const check = async <T>(
    name: string,
    inspect: () => T | Promise<T>,
    describe: (found: T) => string,
  ): Promise<T | undefined> => {
    try {
      const found = await inspect();
      checks.push({ name, ok: true, detail: describe(found) });
      return found;
    } catch (error) {
      options.signal?.throwIfAborted();
      const { message, hint } = explain(error);
      checks.push({ name, ok: hasCode(error, 'not-a-repository'), detail: message, hint });
      return undefined;
    }
  };

  const cwd = workingFolder(options.cwd);
  await check('git', gitVersion, String);
  await check('storage', checkHomeWritable, String);
  const catalog = await check('registry', () => loadCatalog(options), describeRegistry);
  const { all = [], registered = [] } = catalog ?? {};
  const here = sandboxHolding(registered, cwd);
  await check('engine', () => describeEngine(here, options), String);
  await check('compose', () => composeVersion(options), String);
  const project = await check('configuration', () => projectAt(cwd, all), describeProject);
  const subject = project && (here ?? exampleSandbox(project));
  const isolation =
    subject && (await check('stack', () => isolationOf(subject, registered, options), describeStack));
  return { ok: checks.every(({ ok }) => ok), checks, isolation: isolation ?? [] };
}

/** Only a real write finds a read-only or full disk, or a quota. */
function checkHomeWritable(): string {
  const probe = homePath('cache', `probe-${uniqueSuffix()}`);
  writeAtomic(probe, 'probe');
  rmSync(probe);
  return `${homePath()} is writable`;
}

/** The sandbox's recorded engine, or else the one that the shell selects. */
async function describeEngine(sandbox: Sandbox | undefined, operation: Operation): Promise<string> {
  const { engine = {}, remoteHost } = sandbox?.engine ? sandbox : currentEndpoint();
  const version = await engineVersion(engine, operation);
  return remoteHost ? `${version} on ${remoteHost}: bind mounts and localhost URLs won't work` : version;
}

function describeRegistry({ all }: { all: Sandbox[] }): string {
  const gone = all.filter((sandbox) => !hasFolder(sandbox)).length;
  const toPrune = gone > 0 ? `, and ${gone} deleted that 'ktrdr sandbox prune' would clear` : '';
  return `${all.length - gone} registered${toPrune}`;
}

function describeStack(findings: Finding[]): string {
  const shared = findings.filter(({ kind }) => kind === 'shared').length;
  return shared === 0 ? 'all of it can be isolated' : `${plural(shared, 'thing')} can't be isolated`;
}

function describeProject({ name, settingsText, settings }: Project): string {
  return `project ${name}, ${plural(settings.slots, 'slot')}, ${settingsText === undefined ? 'no' : 'a valid'} ktrdr.yaml`;
}

/** An unsaved sandbox record for the checkout, so that its stack can be planned without creating one. */
function exampleSandbox({ name, repository }: Project): Sandbox | undefined {
  const { path } = repository;
  if (!path) return undefined;
  const identity = { id: `${name}--example`, name: 'example', project: name };
  return blankSandbox({ ...repository, ...identity, path, origin: 'adopted' });
}

/** The same steps as `up` takes, with nothing recorded or written. */
async function isolationOf(given: Sandbox, registered: Sandbox[], operation: Operation): Promise<Finding[]> {
  const settings = await settingsOf(given);
  const found = await withComposeFiles(given, settings);
  const known = { ...found, preset: found.preset || usesPreset(found.composeFiles) };
  const source = await resolveCompose(withVariables(known, settings), operation);
  const isReal = given.slot > 0;
  const others = isReal ? registered.filter(({ id }) => id !== given.id) : [];
  const sandbox = await planStack(known, { settings, source, newSlot: isReal ? undefined : 'any' }, others);
  const { model } = source.differsFor(sandbox) ? await source.again(sandbox) : source;
  return buildOverlay({ model, sandbox, baseImages: baseImagesOf(model), ...settings }).findings;
}
