import type { BaseImage } from '../../docker/images.ts';
import { REPLACED } from '../../docker/labels.ts';
import type { ComposeModel, ComposeMount } from '../../docker/model.ts';
import type { Notice } from '../../system/operation.ts';
import type { Sandbox } from '../record/sandbox.ts';
import type { Withheld } from '../record/trust.ts';

export interface Finding extends Notice {
  /**
   * `own`: the sandbox gets one of its own. `changed`: the user should hear of it once.
   * `shared`: it isn't isolated, and the user should hear of it at every start.
   * `blocked`: it can't be isolated and `share:` doesn't list it, so nothing may start.
   */
  kind: 'own' | 'changed' | 'shared' | 'blocked';
}

/** A value that replaces the user's, where Compose would merge the two. */
export class Override {
  readonly value: unknown;
  constructor(value: unknown) {
    this.value = value;
  }
}

type Patch = Record<string, unknown>;

/** How an untrusted sandbox's services get out. */
export interface ClosedNetwork {
  /** `agent.allow`. */
  allow: readonly string[];
  /** Package registries that they may reach as well. */
  registries: readonly string[];
  /** The router's image, which has Node.js, and the path of its program. */
  image: string;
  program: string;
  /** The public subnets that this machine is on. */
  localRanges: string[];
  /** The variables that name the user's own proxy. */
  proxyVariables: Record<string, string | undefined>;
}

/** What each part of the overlay reads. */
export interface OverlayInput {
  model: ComposeModel;
  sandbox: Sandbox;
  share: readonly string[];
  bind: string;
  /** The root's `.env`, which a program may read itself. */
  dotenv?: Record<string, string>;
  /** Set while the sandbox is untrusted. */
  closed?: ClosedNetwork;
  /** By service. */
  baseImages: ReadonlyMap<string, BaseImage[]>;
  /** The services that the rewritten files keep from starting without the overlay, each with the cause. */
  needOverlay?: Record<string, string>;
  /** Set for an untrusted sandbox. */
  withheld?: Withheld;
}

export interface DockerfileCopy {
  path: string;
  /** The service whose Dockerfile it is a copy of. */
  service: string;
  /** The sandbox's images, by the names that they replace. */
  images: Map<string, string>;
}

/** What each part of the overlay writes to. */
export class Draft {
  readonly file: Record<string, Record<string, unknown>> = { services: {} };
  readonly findings: Finding[] = [];
  /** The Dockerfiles that the overlay names in place of the user's. */
  readonly dockerfiles: DockerfileCopy[] = [];
  readonly #aliases = new Map<string, string[]>();
  readonly #mounts = new Map<string, ComposeMount[]>();

  /** Adds a mount to a service. It replaces the user's, or an earlier part's, at the same target. */
  mount(service: string, mount: ComposeMount): void {
    const others = this.#mounts.get(service)?.filter(({ target }) => target !== mount.target) ?? [];
    this.#mounts.set(service, [...others, mount]);
    this.setInService(service, ['volumes'], this.#mounts.get(service));
  }

  addAlias(service: string, network: string, alias: string): void {
    const key = JSON.stringify([service, network]);
    this.#aliases.set(key, [...(this.#aliases.get(key) ?? []), alias]);
    this.setInService(service, ['networks', network, 'aliases'], this.#aliases.get(key));
  }

  /** Older Composes don't recreate a container when only the name of its volume or network changes. A new label does it. */
  markReplaced(service: string, key: string, name: string): void {
    this.setInService(service, ['labels', `${REPLACED}.${key}`], name);
  }

  /** Sets `value` at a path below a service. */
  setInService(service: string, path: readonly string[], value: unknown): void {
    this.set(['services', service, ...path], value);
  }

  set(path: readonly string[], value: unknown): void {
    let parent: Patch = this.file;
    for (const key of path.slice(0, -1)) {
      // Keys are the user's, and `constructor` is a fine name for a service.
      if (!Object.hasOwn(parent, key)) Object.defineProperty(parent, key, { value: {}, enumerable: true });
      const child = parent[key];
      parent = (child instanceof Override ? child.value : child) as Patch;
    }
    parent[path.at(-1) ?? ''] = value;
  }

  note(kind: Finding['kind'], code: string, subject: string, message: string, hint?: string): void {
    this.findings.push({ kind, code, subject, message, hint });
  }
}
