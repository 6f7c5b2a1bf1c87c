import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Engine } from '../../docker/engine.ts';
import type { Repository } from '../../git/repository.ts';
import { ancestors, homePath } from '../../system/files.ts';

/**
 * What we keep on record about a sandbox. It lives outside the sandbox's folder, so nothing that runs
 * there can change it. With `gitDir` and `path`, a sandbox is also a `GitTarget`.
 */
export interface Sandbox {
  /** `<project>--<name>`. Also the name of its Compose project. */
  id: string;
  name: string;
  project: string;
  slot: number;
  path: string;
  createdAt: string;
  /** Only a folder that `create` made is ever deleted. */
  origin: 'created' | 'adopted';
  /** Set while `create`, `init` or `destroy` is under way, so that repeating the command can finish it. */
  pending?: Pending;
  /** This checkout's own git folder. */
  gitDir: string;
  /** The git folder that all worktrees share. It identifies the project. */
  commonDir: string;
  /** The main checkout. Absent for a bare repository; the sandbox itself for an adopted clone. */
  mainPath?: string;
  /** The engine that holds its containers. Absent until it first needs one. */
  engine?: Engine;
  /** The engine's machine, when that isn't this one. */
  remoteHost?: string;
  /** As of the last time that its closed network was made. */
  onRootlessPodman?: boolean;
  /** Whether the KTRDR preset applies. */
  preset: boolean;
  ports: SandboxPort[];
  /** The ports of programs on the host, from `ports` in the settings. Their `service` is empty. */
  programPorts?: SandboxPort[];
  /** What `.env.sandbox` holds. */
  variables: Record<string, string>;
  /** Those of `variables` that the user added to that file. */
  addedVariables: string[];
  /** Absolute paths, without the overlay. Empty while the sandbox has no usable Compose file. */
  composeFiles: string[];
  /** The `.env` files that Compose must be told of, as it wouldn't find them from `composeFiles`. */
  envFiles?: string[];
  profiles: string[];
  /** The services that `up` starts. */
  services: SandboxService[];
  mainService?: string;
  subnets: SandboxSubnet[];
  /** Anonymous volumes have no label, so only this list ties them to the sandbox once their containers are gone. */
  anonymousVolumes: string[];
  /** Ignored files that we put in the folder, by relative path, with the digest of what we wrote. */
  copied: Record<string, string>;
  /** Set by `bringFiles`. A sandbox of an earlier release gets them at its next `up`. */
  filesBrought?: true;
}

type Pending = PendingCreate | { verb: 'init' } | { verb: 'destroy'; saved?: Saved };

export interface PendingCreate {
  verb: 'create';
  newBranch?: { name: string; commit: string };
  dataFrom?: string;
  /** Set once the folder has all its files. */
  filled?: boolean;
}

/** Where `destroy` saved the work of a removed folder. */
export interface Saved {
  rescued?: Rescued;
  /** The folder that has its ignored files, such as notes, data and an edited `.env`. */
  keptFiles?: string;
}

export interface Rescued {
  ref: string;
  /** Brings the work back, as a new worktree. */
  command: string;
}

export interface SandboxPort {
  service: string;
  /** The port inside the container. */
  target: number;
  /** The port on the host. */
  published: number;
  protocol: string;
  /** The name that holds `published` in `.env.sandbox`. */
  variable: string;
  /** The host port in the user's file. Absent where that is random. */
  original?: number;
  /** Whether `variable` sets the container's port as well, as in `${PORT}:${PORT}`. */
  bothSides?: boolean;
  /** The host address that it is published on. */
  address: string;
}

export interface SandboxService {
  name: string;
  /** Whether exit status 0 means that the service completed, rather than that it was stopped. */
  mayBeJob: boolean;
  image?: string;
}

export interface SandboxSubnet {
  network: string;
  cidr: string;
  /** The subnet in the user's file, if it names one. */
  original?: string;
}

export const ENV_FILE = '.env.sandbox';

type Identity = Repository & Pick<Sandbox, 'id' | 'name' | 'project' | 'path' | 'origin'>;

/** A sandbox that has no slot yet, and whose Compose files haven't been read. */
export function blankSandbox(identity: Identity): Sandbox {
  return {
    preset: false,
    ...identity,
    slot: 0,
    createdAt: new Date().toISOString(),
    ports: [],
    variables: {},
    addedVariables: [],
    composeFiles: [],
    profiles: [],
    services: [],
    subnets: [],
    anonymousVolumes: [],
    copied: {},
  };
}

/** A path in the sandbox's private folder. `destroy` removes that folder. */
export function statePath(id: string, ...parts: string[]): string {
  return homePath('sandbox', 'state', id, ...parts);
}

/** A folder is renamed to this before deletion, so that a half-deleted one is never mistaken for work. */
export function trashPath({ id, path }: Sandbox): string {
  return join(dirname(path), `.${id}.ktrdr-trash`);
}

/** Whether `create` has yet to put all the files in the folder. */
export function isHalfCreated({ pending }: Sandbox): boolean {
  return pending?.verb === 'create' && !pending.filled;
}

export function engineOf(sandbox: Sandbox): Engine {
  return sandbox.engine ?? {};
}

/** Every port that the sandbox has on the host: its services', and then its programs'. */
export function allPorts({
  ports,
  programPorts = [],
}: Pick<Sandbox, 'ports' | 'programPorts'>): SandboxPort[] {
  return [...ports, ...programPorts];
}

/** What people call a port: its service, or else its variable. */
export function portOwner({ service, variable }: SandboxPort): string {
  return service || variable;
}

// SSH, SMTP, MailHog's SMTP, SQL Server, MQTT, MySQL, NATS, OTLP over gRPC, PostgreSQL, AMQP, Redis, Kafka, Memcached, MongoDB.
const NOT_HTTP = [22, 25, 1025, 1433, 1883, 3306, 4222, 4317, 5432, 5672, 6379, 9092, 11211, 27017];

export function isWebPort({ target }: SandboxPort): boolean {
  return !NOT_HTTP.includes(target);
}

/** The port to open in a browser: the main service's, unless that is a database's and a program has one. */
export function mainPortOf(sandbox: Sandbox): SandboxPort | undefined {
  const port = portOf(sandbox, sandbox.mainService);
  return port && isWebPort(port) ? port : (sandbox.programPorts?.[0] ?? port);
}

/** A service's first TCP port. */
export function portOf(
  sandbox: Pick<Sandbox, 'ports'>,
  service: string | undefined,
): SandboxPort | undefined {
  return sandbox.ports.find((port) => port.service === service && port.protocol === 'tcp');
}

/** The host name at which this machine reaches a port, as written in a URL. */
export function hostOf({ address }: SandboxPort): string {
  if (['127.0.0.1', '0.0.0.0', '::'].includes(address)) return 'localhost';
  return address.includes(':') ? `[${address}]` : address;
}

/** The IP address at which this machine reaches a port. */
export function connectAddress({ address }: SandboxPort): string {
  return { '0.0.0.0': '127.0.0.1', '::': '::1' }[address] ?? address;
}

export function urlOf(port: SandboxPort): string {
  return `http://${hostOf(port)}:${port.published}`;
}

export function hasFolder(sandbox: Sandbox): boolean {
  return existsSync(sandbox.path);
}

/** The sandbox that contains `cwd`. Uses only the records, so no file in a sandbox can redirect a command. */
export function sandboxHolding(all: Sandbox[], cwd: string): Sandbox | undefined {
  const at = (folder: string) =>
    all.find((sandbox) => sandbox.path === folder || trashPath(sandbox) === folder);
  return ancestors(cwd).map(at).find(Boolean);
}

/** Whether a name has the sandbox's id in it, from Compose's default or from `${COMPOSE_PROJECT_NAME}`. */
export function isOwnName(name: string, { id }: Pick<Sandbox, 'id'>): boolean {
  return new RegExp(`(^|[^a-z0-9])${id}($|[^a-z0-9])`).test(name);
}
