import { currentEndpoint } from '../docker/endpoint.ts';
import { composeVersion, engineVersion } from '../docker/versions.ts';
import { gitVersion } from '../git/version.ts';
import { usesPreset } from '../project/preset.ts';
import { workingFolder } from '../system/cwd.ts';
import { explain, hasCode } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { plural } from '../system/text.ts';
import { hasFolder, loadCatalog } from './catalog.ts';
import { sandboxHolding } from './find.ts';
import { type Project, projectAt } from './identity.ts';
import type { Finding } from './overlay/draft.ts';
import { buildOverlay } from './overlay/overlay.ts';
import { place } from './place.ts';
import { blankSandbox, type Sandbox } from './sandbox.ts';
import { settingsOf } from './settings.ts';
import { readSource, withComposeFiles } from './source.ts';
import { withVariables } from './variables.ts';

export interface DoctorCheck {
  name: string;
  ok: boolean;
  detail: string;
  hint?: string;
}

export interface Diagnosis {
  ok: boolean;
  checks: DoctorCheck[];
  /** What this sandbox, or else the project's next one, gets of its own and what it shares. */
  isolation: Finding[];
}

export async function diagnose(options: Operation & { cwd?: string } = {}): Promise<Diagnosis> {
  const checks: DoctorCheck[] = [];
  const check = async <T>(
    name: string,
    look: () => Promise<T>,
    describe: (found: T) => string,
  ): Promise<T | undefined> => {
    try {
      const found = await look();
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
  await check('engine', () => describeEngine(options), String);
  await check('compose', () => composeVersion(options), String);
  const catalog = await check(
    'registry',
    () => loadCatalog(options),
    ({ all }) => describeRegistry(all),
  );
  const project = await check('configuration', () => projectAt(cwd, catalog?.all ?? []), describeProject);
  const subject = project && (sandboxHolding(catalog?.registered ?? [], cwd) ?? imaginedSandbox(project));
  const describeStack = (findings: Finding[]) =>
    `${plural(findings.filter(({ kind }) => kind === 'shared').length, 'thing')} can't be isolated`;
  const isolation =
    subject &&
    (await check('stack', () => isolationOf(subject, catalog?.registered ?? [], options), describeStack));
  return { ok: checks.every(({ ok }) => ok), checks, isolation: isolation ?? [] };
}

async function describeEngine(operation: Operation): Promise<string> {
  const [version, { remoteHost }] = await Promise.all([
    engineVersion({}, operation),
    currentEndpoint(operation),
  ]);
  return remoteHost ? `${version} on ${remoteHost}: bind mounts and localhost URLs won't work` : version;
}

function describeRegistry(all: Sandbox[]): string {
  const gone = all.filter((sandbox) => !hasFolder(sandbox)).length;
  return (
    plural(all.length - gone, 'instance') +
    (gone > 0 ? `, and ${gone} deleted that 'ktrdr sandbox prune' would clear` : '')
  );
}

function describeProject({ name, settingsText, settings }: Project): string {
  return `project ${name}, ${plural(settings.slots, 'slot')}, ${settingsText === undefined ? 'no' : 'a valid'} ktrdr.yaml`;
}

/** The checkout's files, seen as a sandbox would have them. */
function imaginedSandbox({ name, repository }: Project): Sandbox | undefined {
  const { path } = repository;
  return path
    ? blankSandbox({
        ...repository,
        path,
        id: `${name}--example`,
        name: 'example',
        project: name,
        origin: 'adopted',
        preset: false,
      })
    : undefined;
}

/** The same steps as `up` takes, with nothing recorded or written. */
async function isolationOf(given: Sandbox, registered: Sandbox[], operation: Operation): Promise<Finding[]> {
  const settings = await settingsOf(given);
  const found = await withComposeFiles(given, settings);
  const known = withVariables(
    { ...found, preset: found.preset || usesPreset(found.composeFiles) },
    settings,
    given.variables,
  );
  const source = await readSource(known, operation);
  const others = given.slot > 0 ? registered.filter(({ id }) => id !== given.id) : [];
  const sandbox = await place(
    known,
    { settings, source, newSlot: given.slot > 0 ? undefined : 'any' },
    others,
  );
  return buildOverlay({ model: source.model, sandbox, ...settings }).findings;
}
