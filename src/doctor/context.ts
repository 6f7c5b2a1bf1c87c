// What the checks examine. Each part is looked up once, when a check first asks, and a failure is thrown to all who ask.
import { engineVersion } from '../docker/api.ts';
import { currentEndpoint, type Engine } from '../docker/engine.ts';
import { loadCatalog } from '../sandbox/catalog.ts';
import { exampleSandbox, previewStack, type StackPreview } from '../sandbox/preview.ts';
import { type Sandbox, sandboxHolding } from '../sandbox/record/sandbox.ts';
import { findProject, type Project } from '../sandbox/worktree/identity.ts';
import type { Operation } from '../system/operation.ts';

export interface Context {
  cwd: string;
  operation: Operation;
  catalog: () => Promise<{ all: Sandbox[]; registered: Sandbox[] }>;
  /** The sandbox that `cwd` is in. */
  sandbox: () => Promise<Sandbox | undefined>;
  /** The sandbox's recorded engine, or else the one that the shell selects. */
  engine: () => Promise<{ engine: Engine; version: string; remoteHost?: string }>;
  /** Undefined outside a repository. */
  project: () => Promise<Project | undefined>;
  /** The stack of that sandbox, or else of the project's next one. */
  stack: () => Promise<StackPreview | undefined>;
}

export function contextFor(cwd: string, operation: Operation): Context {
  const catalog = once(() => loadCatalog(operation));
  const known = () => catalog().catch(() => ({ all: [], registered: [] }));
  const sandbox = once(async () => sandboxHolding((await known()).registered, cwd));
  const engine = once(async () => {
    const here = await sandbox();
    const { engine: selected = {}, remoteHost } = here?.engine ? here : currentEndpoint();
    return { engine: selected, remoteHost, version: await engineVersion(selected, operation) };
  });
  const project = once(async () => findProject(cwd, (await known()).all));
  const stack = once(async () => {
    const found = await project();
    const subject = found && ((await sandbox()) ?? exampleSandbox(found));
    return subject && previewStack(subject, (await known()).registered, operation);
  });
  return { cwd, operation, catalog, sandbox, engine, project, stack };
}

function once<T>(lookUp: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= lookUp());
}
