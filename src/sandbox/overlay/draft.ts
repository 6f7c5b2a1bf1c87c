import type { BaseImage } from '../../docker/images.ts';
import type { ComposeModel, ComposeMount } from '../../docker/model.ts';
import type { Notice } from '../../system/operation.ts';
import type { Sandbox } from '../record/sandbox.ts';
import type { Withheld } from '../record/trust.ts';

export interface Finding extends Notice {
  /**
   * `own`: the sandbox gets one of its own. `changed`: the user should hear of it once.
   * `shared`: it isn't isolated, and the user should hear of it at every start.
   */
  kind: 'own' | 'changed' | 'shared';
}

/** A value that replaces the user's, where Compose would merge the two. */
export class Override {
  readonly value: unknown;
  constructor(value: unknown) {
    this.value = value;
  }
}

type Patch = Record<string, unknown>;

/** What each part of the overlay reads. */
export interface OverlayInput {
  model: ComposeModel;
  sandbox: Sandbox;
  share: readonly string[];
  bind: string;
  /** By service. */
  baseImages: ReadonlyMap<string, BaseImage[]>;
  /** Set for an untrusted sandbox. */
  withheld?: Withheld;
}

/** Where a piece of text appears in a service's definition. */
export interface ValueLocation {
  service: string;
  section: string;
  key: string;
  /** The same location as a phrase for messages. */
  where: string;
}

export type Rewrite = (value: string, place: ValueLocation) => string;

/** What each part of the overlay writes to. */
export class Draft {
  readonly file: Record<string, Record<string, unknown>> = { services: {} };
  readonly findings: Finding[] = [];

  /** Sets `value` at a path below a service. */
  setInService(service: string, path: readonly string[], value: unknown): void {
    this.set(['services', service, ...path], value);
  }

  /** Sets mounts of a service. Each replaces the one with the same target, here and in the user's files. */
  setMounts(service: string, mounts: readonly ComposeMount[]): void {
    const { volumes = [] } = (this.file.services?.[service] ?? {}) as { volumes?: ComposeMount[] };
    const others = volumes.filter(({ target }) => !mounts.some((mount) => mount.target === target));
    this.setInService(service, ['volumes'], [...others, ...mounts]);
  }

  set(path: readonly string[], value: unknown): void {
    let parent: Patch = this.file;
    for (const key of path.slice(0, -1)) {
      // Keys are the user's, and `constructor` is a fine name for a service.
      if (!Object.hasOwn(parent, key)) Object.defineProperty(parent, key, { value: {}, enumerable: true });
      parent = parent[key] as Patch;
    }
    parent[path.at(-1) ?? ''] = value;
  }

  note(kind: Finding['kind'], code: string, subject: string, message: string, hint?: string): void {
    this.findings.push({ kind, code, subject, message, hint });
  }
}
