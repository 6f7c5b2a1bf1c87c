// Works out the filter's rules from the stack.
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { ComposeModel, ComposeService } from '../../docker/model.ts';
import { isInside } from '../../system/files.ts';
import { findPairs, isAnyHost, isLocalHost } from '../overlay/addresses.ts';
import { imageOf } from '../overlay/images.ts';
import { portsInside } from '../overlay/localhost.ts';
import { hostPathFor, privateOriginals } from '../overlay/mounts.ts';
import type { SharingInput } from '../overlay/share.ts';
import type { PortRequest } from '../ports/requests.ts';
import { privatePath } from '../record/private-mounts.ts';
import { allPorts, ENV_FILE, type Sandbox, type SandboxPort } from '../record/sandbox.ts';
import { dotenvBlock, dotenvPaths, withoutBlock } from './env-file.ts';
import { composeEdits } from './filter/compose.ts';
import {
  type App,
  appsWith,
  isBareName,
  isConfiguration,
  isScript,
  kindOf,
  type Rules,
} from './filter/rules.ts';
import { withNames } from './name-rules.ts';
import { servicesThatNeedOverlay } from './need-overlay.ts';
import type { Rewriter } from './rewritten.ts';

export interface RulesInput extends Pick<Rewriter, 'listing' | 'earlier' | 'originalText'> {
  sandbox: Sandbox;
  /** Absent under the preset while the Compose files can't be read. */
  model?: ComposeModel;
  share: readonly string[];
  /** The variables that the Compose files may use. */
  words?: ReadonlySet<string>;
  requests?: readonly PortRequest[];
}

const SOURCE_CODE = /\.([cm]?[jt]sx?|py|rb|php|go|rs|java|kt|cs|exs?|sh|bash|sql|html?|vue|svelte|md|lock)$/;
const START_INSTRUCTION = /^\s*(ENTRYPOINT|CMD|HEALTHCHECK)(\\\r?\n|.)*/gim;

export function rulesFor(input: RulesInput): Rules {
  const { sandbox, earlier, words, model = { name: sandbox.id, services: {} } } = input;
  const inFolder = (path: string) => relative(sandbox.path, path);
  const moved = allPorts(sandbox).filter(({ original, published }) => original && original !== published);
  const dotenvs = dotenvPaths(sandbox).map(inFolder);
  const dotenvText = dotenvs.map((path) => withoutBlock(input.originalText(path) ?? '')).join('\n');
  const apps = appsOf(sandbox, model);
  const kept = moved.filter((port) => isInnerVariable(port, dotenvText, apps));
  const byVariable = (ports: SandboxPort[]) =>
    Object.fromEntries(ports.map(({ variable, published }) => [variable, published]));

  const needed = new Set(
    [...(words ?? [])].filter((name) => !kept.some(({ variable }) => variable === name)),
  );
  const block = words && dotenvBlock(sandbox, needed);
  const isBuilt = Object.values(model.services).some(({ build }) => build);
  const retagged = Object.entries(model.services).flatMap(([service, { image }]) => {
    const own = imageOf(service, { model, sandbox });
    return image && own && own !== image ? [{ service, image, own }] : [];
  });
  const stack = sandbox.composeFiles.map(inFolder);
  const rules: Rules = {
    id: sandbox.id,
    slot: sandbox.slot,
    ports: {
      // A port that the branch no longer publishes must not lead to main's service again.
      ...(earlier?.id === sandbox.id && earlier.slot === sandbox.slot && earlier.ports),
      // A client of a port that is published twice, for TCP and UDP or on two addresses, gets the first.
      ...Object.fromEntries(moved.toReversed().map(({ original, published }) => [original, published])),
    },
    variables: byVariable(allPorts(sandbox).filter((port) => !kept.includes(port))),
    keptVariables: byVariable(kept),
    hostVariables: hostVariablesOf(input),
    programPorts: sandbox.programPorts?.flatMap(({ original }) => original ?? []),
    apps,
    files: { ...imageScriptsOf(apps, input), ...configurationOf(model, input) },
    stack,
    included: includedBy(stack, input),
    needOverlay: {},
    projects: [],
    folderIsId: basename(sandbox.path) === sandbox.id,
    names: { containers: {}, volumes: {}, networks: {} },
    images: Object.fromEntries(retagged.map(({ image, own }) => [image, own])),
    builtServices: retagged.map(({ service }) => service),
    mounts: mountsOf({ sandbox, model, share: input.share }),
    keptKeys: [],
    sharedKeys: [],
    dockerignore: isBuilt ? [ENV_FILE, ...(dotenvText.trim() === '' ? ['.env'] : [])] : [],
    blocks: block ? Object.fromEntries(dotenvs.map((path) => [path, block])) : {},
  };
  const named = withNames(rules, model, input, dotenvText);
  const edits = [...stack, ...rules.included].flatMap(
    (path) => composeEdits(path, input.originalText(path) ?? '', named) ?? [],
  );
  return { ...named, needOverlay: servicesThatNeedOverlay({ sandbox, model, share: input.share, edits }) };
}

function hostVariablesOf({ sandbox, requests = [] }: RulesInput): Rules['hostVariables'] {
  const entries = requests.flatMap(({ service, target, wanted, variable, hostVariable }) => {
    const port = sandbox.ports.find((own) =>
      variable
        ? own.variable === variable
        : own.service === service && own.target === target && own.original === wanted,
    );
    return port && hostVariable ? [[hostVariable, port.published] as const] : [];
  });
  return Object.fromEntries(entries);
}

/** No model says which files `include` and `extends` brought in, so these are the YAML files that the stack's mention. */
function includedBy(stack: readonly string[], { listing, originalText }: RulesInput): string[] {
  const files = new Set(stack);
  for (const file of files) {
    const text = originalText(file) ?? '';
    if (!/\b(include|extends)\b/.test(text)) continue;
    for (const [written] of text.matchAll(/(?<![\w./-])[\w./-]+\.ya?ml\b/g)) {
      const path = join(dirname(file), written);
      if (listing.visible.includes(path) || listing.ignored.includes(path)) files.add(path);
    }
  }
  return [...files].filter((path) => !stack.includes(path));
}

/** A program in a container may read `.env` itself, and take `DB_PORT` for the port of `db`, or `PORT` for its own. */
function isInnerVariable(port: SandboxPort, dotenv: string, apps: App[]): boolean {
  const { variable, original, target, bothSides } = port;
  if (bothSides || original !== target) return false;
  const host = findPairs(dotenv).find(({ lead }) => new RegExp(`\\b${variable}\\W*$`).test(lead))?.host;
  const users = [...dotenv.matchAll(new RegExp(`([\\w.-]+):\\$\\{?${variable}\\b`, 'g'))];
  if ([host, ...users.map(([, user]) => user)].some((name) => name && !isLocalHost(name))) return true;
  const isSet = new RegExp(`^[ \\t]*(export\\s+)?${variable}\\s*=`, 'm').test(dotenv);
  const isApp = apps.some(({ ports }) => ports.includes(target));
  return isSet && isApp && (variable === 'PORT' || isAnyHost(host ?? ''));
}

function mountsOf(input: SharingInput): Rules['mounts'] {
  const { sandbox, model } = input;
  const originals = privateOriginals(input);
  const mounts = Object.values(model.services)
    .flatMap(boundPaths)
    .map((source) => ({ source, own: hostPathFor(source, input, originals) }))
    // The path must mean the same in YAML with any quotes, and in any encoding.
    .filter(({ own }) => isInside(privatePath(sandbox.id, '/'), own) && /^[\w./@+ -]+$/.test(own));
  return Object.fromEntries(
    mounts.flatMap((mount) => {
      const fromHome = isInside(homedir(), mount.source)
        ? [join('~', relative(homedir(), mount.source))]
        : [];
      const spellings = [mount.source, relative(sandbox.path, mount.source), ...fromHome];
      return spellings.map((spelling) => [spelling, mount]);
    }),
  );
}

function appsOf({ path, ports }: Sandbox, { services }: ComposeModel): App[] {
  return Object.entries(services).flatMap(([name, service]) => {
    const listening = ports.filter(
      (port) => port.service === name && port.original === port.target && !port.bothSides,
    );
    const folders = [service.build?.context ?? [], boundPaths(service)]
      .flat()
      .filter((folder) => isInside(path, folder));
    const told = Object.values(service.environment ?? {});
    const untold = ports
      .filter(({ service: other, target }) => {
        const hosts = [other, services[other]?.container_name ?? other];
        return other !== name && hosts.some((host) => told.includes(host)) && !told.includes(String(target));
      })
      .map(({ target }) => target);
    return folders.map((folder) => ({
      folder: relative(path, folder),
      ports: listening.map(({ target }) => target),
      untold,
    }));
  });
}

/** Files that are mounted one by one, configuration in a mounted folder that isn't source code, and services' scripts. */
function configurationOf(model: ComposeModel, input: RulesInput): Rules['files'] {
  const { sandbox, listing } = input;
  const inFolder = (paths: string[]) =>
    paths.filter((path) => isInside(sandbox.path, path)).map((path) => relative(sandbox.path, path));
  const contexts = inFolder(Object.values(model.services).flatMap(({ build }) => build?.context ?? []));
  const inside = new Map<string, number[]>();
  for (const [name, service] of Object.entries(model.services)) {
    const configs = (service.configs ?? []).flatMap(({ source }) => model.configs?.[source]?.file ?? []);
    for (const path of inFolder([...boundPaths(service), ...configs]))
      if (path !== '' && !contexts.includes(path))
        inside.set(path, [...(inside.get(path) ?? []), ...portsInside({ model, sandbox }, name)]);
  }

  const files = new Map<string, number[]>();
  const all = inside.size > 0 ? [...listing.visible, ...listing.ignored] : [];
  const mounts = [...inside].filter(([mount]) => !all.some((path) => isManifest(path, mount)));
  for (const path of all) {
    const reading = mounts.filter(([mount]) =>
      path === mount ? !SOURCE_CODE.test(path) : path.startsWith(`${mount}/`) && isConfiguration(path),
    );
    if (reading.length > 0 && kindOf(path) !== 'env')
      files.set(path, [...new Set(reading.flatMap(([, ports]) => ports))]);
  }
  for (const [name, service] of Object.entries(model.services))
    for (const path of scriptsOf(service, input))
      files.set(path, [...(files.get(path) ?? []), ...portsInside({ model, sandbox }, name)]);
  for (const path of listing.chosen) files.set(path, []);
  return Object.fromEntries(files);
}

/** The scripts that a service mounts one by one, starts with, or checks its health with. */
function scriptsOf(service: ComposeService, input: RulesInput): string[] {
  const { sandbox, originalText } = input;
  const { build, command, entrypoint, healthcheck } = service;
  const dockerfile =
    build?.context &&
    originalText(relative(sandbox.path, resolve(build.context, build.dockerfile ?? 'Dockerfile')));
  const commands = [command, entrypoint, healthcheck?.test, dockerfile?.match(START_INSTRUCTION)];
  const mounted = boundPaths(service).map((path) => relative(sandbox.path, path));
  return scriptsNamedIn(commands.flat().join(' '), mounted, input);
}

/** The scripts that any Dockerfile starts with, such as one for tests. Its image is taken to be the app's. */
function imageScriptsOf(apps: App[], input: RulesInput): Rules['files'] {
  const instructions = input.listing.visible
    .filter((path) => /dockerfile[^/]*$/i.test(path))
    .flatMap((path) => input.originalText(path)?.match(START_INSTRUCTION) ?? []);
  return Object.fromEntries(
    scriptsNamedIn(instructions.join(' '), [], input).flatMap((path) => {
      const inside = appsWith(path, { apps }).flatMap(({ ports }) => ports);
      return inside.length > 0 ? [[path, inside]] : [];
    }),
  );
}

function scriptsNamedIn(
  commands: string,
  mounted: string[],
  { listing, originalText }: RulesInput,
): string[] {
  // A plain word, such as `test` or `start`, is seldom the script of that name.
  const names = new Set(commands.match(/(?<=\/)[\w.-]+(?![\w./-])|[\w.-]+\.sh\b/g));
  if (names.size === 0 && mounted.length === 0) return [];
  return listing.visible.filter(
    (path) =>
      (names.has(basename(path)) || mounted.includes(path)) &&
      isScript(path, isBareName(path) ? originalText(path) : '') &&
      !path.endsWith('.json'),
  );
}

/** Whether the file shows that the folder is a package of source code. */
function isManifest(path: string, folder: string): boolean {
  return (
    path.startsWith(folder) &&
    /^\/(package\.json|pyproject\.toml|composer\.json|Gemfile|go\.mod|Cargo\.toml|pom\.xml)$/.test(
      path.slice(folder.length),
    )
  );
}

function boundPaths({ volumes = [] }: ComposeService): string[] {
  return volumes.flatMap(({ type, source }) => (type === 'bind' && source ? source : []));
}
