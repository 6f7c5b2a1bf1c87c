// Works out the settings that a run needs from a project's own files. It only reads, and runs none of them.
import { posix } from 'node:path';
import type { Check, Hook } from '../../project/settings.ts';
import { shellWord } from '../../system/text.ts';
import { type Checkout, checkFor, PURPOSES, type Purpose, type Toolchain, within } from './checkout.ts';
import { preCommitCommands } from './pre-commit.ts';
import { makeChecks, toolchainsOf } from './toolchains.ts';

/** A value for a key of `ktrdr.yaml`. */
export interface Proposal {
  /** Such as `agent.setup`. */
  key: string;
  value: string | readonly Check[] | Record<string, string>;
  /** Where it comes from: mostly files of the project. */
  sources: string[];
}

/** A service that keeps running, and has the checkout's files as they are now. */
export interface CodeService {
  name: string;
  /** The checkout's folder that is its working folder. */
  folder: string;
  /** Its image's name and its Dockerfile, which tell its language. */
  image: string;
  /** It is given other services' addresses, or has packages of its own. The agent's container has neither. */
  hasOwnEnvironment: boolean;
}

interface Found extends Hook {
  source: string;
  purpose?: Purpose;
}

type Placed = Toolchain & { folder: string };

const LOCKFILE = /^(package-lock\.json|(yarn|uv|poetry|bun)\.lock|pnpm-lock\.yaml)$/;
const NOT_THE_APP = /^(\.|(docs?|examples?|samples?|scripts|vendor|e2e|tests?)$)/;

export function inferSettings(checkout: Checkout, services: readonly CodeService[]): Proposal[] {
  const toolchains = packageFolders(checkout).flatMap((folder) =>
    toolchainsOf(within(checkout, folder)).map((toolchain) => ({
      ...toolchain,
      folder,
      source: posix.join(folder, toolchain.source),
    })),
  );
  const checks = findChecks(checkout, toolchains, services);
  const installing = toolchains.filter(({ setup }) => setup);
  const sources = installing.map(({ source }) => source);
  const setups = installing.map(({ folder, setup = '' }) =>
    folder === '.' ? setup : `(${inFolder(folder, setup)})`,
  );
  const proposals: Proposal[] = [
    {
      key: 'checks',
      value: checks.map(({ service, run }) => (service ? { service, run } : run)),
      sources: unique(checks.map(({ source }) => source)),
    },
    { key: 'agent.setup', value: setups.join(' && '), sources },
    {
      key: 'agent.env',
      value: Object.fromEntries(installing.flatMap(({ env = {} }) => Object.entries(env))),
      sources,
    },
    { key: 'agent.allow', value: unique(installing.flatMap(({ hosts = [] }) => hosts)), sources },
  ];
  return proposals.filter(({ value }) => Object.keys(value).length > 0);
}

/** The root, and the folders just below it that are packages of their own and not members of its workspace. */
function packageFolders(checkout: Checkout): string[] {
  const isRootPackage = toolchainsOf(checkout).length > 0;
  const folders = checkout.files.flatMap((file) => {
    const [folder = '', name = '', deeper] = file.split('/');
    return name && !deeper && !NOT_THE_APP.test(folder) && (!isRootPackage || LOCKFILE.test(name))
      ? folder
      : [];
  });
  return ['.', ...unique(folders)];
}

function findChecks(checkout: Checkout, toolchains: Placed[], services: readonly CodeService[]): Found[] {
  const ofLanguages = toolchains.flatMap((toolchain) => placeChecks(toolchain, services));
  const ofMake = makeChecks(checkout);
  const ordered = PURPOSES.flatMap((purpose): Found[] => {
    const own = ofLanguages.filter((check) => check.purpose === purpose);
    const target = ofMake[purpose];
    // A target that names a service says where the check runs. Any other may need programs that only the user has.
    const canRun = !toolchains.some(({ needsService }) => needsService);
    return target && (target.service || (own.length === 0 && canRun))
      ? [{ ...target, source: 'Makefile' }]
      : own;
  });
  const plain = (run: string) => run.replace(/^(corepack|npx --yes) | run\b/g, '');
  const ofHooks = preCommitCommands(checkout).flatMap(({ source, run }) => {
    const check = checkFor(run.replace(/^(yarn|pnpm) /, 'corepack $&'), run);
    return check && !ordered.some((other) => plain(other.run) === plain(run)) ? [{ ...check, source }] : [];
  });
  return [...ofHooks, ...ordered];
}

/** A toolchain's checks run in the service that has its environment, or else in the agent's container. */
function placeChecks(toolchain: Placed, services: readonly CodeService[]): Found[] {
  const { folder, source, runtime, runner, needsService } = toolchain;
  const service = services.find(
    (one) => one.folder === folder && runtime.test(one.image) && (needsService || one.hasOwnEnvironment),
  );
  return PURPOSES.flatMap((purpose): Found[] => {
    const check = toolchain.checks[purpose];
    if (!check) return [];
    if (check.service) return [{ ...check, source, purpose }];
    // A service has its package manager installed.
    if (service)
      return [
        { service: service.name, run: check.run.replace(/\b(corepack|npx --yes) /, ''), source, purpose },
      ];
    const run = inFolder(folder, runner ? `${runner} ${check.run}` : check.run);
    return needsService ? [] : [{ run, source, purpose }];
  });
}

function inFolder(folder: string, command: string): string {
  return folder === '.' ? command : `cd ${shellWord(folder)} && ${command}`;
}

function unique<T>(items: T[]): T[] {
  return [...new Set(items)];
}
