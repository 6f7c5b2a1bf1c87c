// The paths of this machine that a project's Compose files name.
import { resolve } from 'node:path';
import { hasCode } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { type ComposeProject, compose, readRawModel, resolveModel } from './compose.ts';
import type { ComposeModel } from './model.ts';

export interface NamedPath {
  path: string;
  use: 'env-file' | 'read' | 'build' | 'write';
  /** Where a mount appears in the container. */
  target?: string;
}

/** Covers every profile where it can. Files that Compose can't resolve name nothing. */
export async function namedPaths(project: ComposeProject, { signal }: Operation): Promise<NamedPath[]> {
  const attempt = async (read: (project: ComposeProject, operation: Operation) => Promise<NamedPath[]>) => {
    for (const profiles of [['*'], project.profiles]) {
      try {
        return await read({ ...project, profiles }, { signal });
      } catch (error) {
        if (!hasCode(error, 'compose-failed', 'program-missing')) throw error;
      }
    }
    return [];
  };
  return (await Promise.all([attempt(modelPaths), attempt(envFilePaths)])).flat();
}

async function modelPaths(project: ComposeProject, operation: Operation): Promise<NamedPath[]> {
  const model = await resolveModel(project, operation);
  const sources = [model.secrets, model.configs].flatMap((section) => Object.values(section ?? {}));
  const paths: NamedPath[] = [
    ...sources.map(({ file = '' }) => ({ path: file, use: 'read' as const })),
    ...Object.values(model.services).flatMap(({ volumes = [], build }) => [
      ...volumes.map(({ type, source = '', target, read_only }) => ({
        path: type === 'bind' ? source : deviceOf(model, source),
        use: read_only ? ('read' as const) : ('write' as const),
        target,
      })),
      ...buildPaths(build).map((path) => ({ path, use: 'build' as const })),
    ]),
  ];
  // Anything else is a URL, an image or another service.
  return paths.filter(({ path }) => path.startsWith('/'));
}

function deviceOf({ volumes }: ComposeModel, key: string): string {
  return volumes?.[key]?.driver_opts?.device ?? '';
}

function buildPaths(build: ComposeModel['services'][string]['build']): string[] {
  const { context = '', dockerfile = 'Dockerfile', additional_contexts = {} } = build ?? {};
  const own = context.startsWith('/') ? [context, resolve(context, dockerfile)] : [];
  return [...own, ...Object.values(additional_contexts)];
}

/** A resolved model has only the variables of its env files, so their paths come from the raw one. */
async function envFilePaths(project: ComposeProject, operation: Operation): Promise<NamedPath[]> {
  const { services } = await readRawModel(project, operation);
  const entries = Object.values(services).flatMap(({ env_file = [] }) => [env_file].flat());
  const raw = entries.map((entry) => (typeof entry === 'string' ? entry : entry.path));
  const paths = raw.some((path) => path.includes('$')) ? await interpolate(project, raw, operation) : raw;
  const folder = resolve(project.files[0] ?? '', '..');
  return paths.map((path) => ({ path: resolve(folder, path), use: 'env-file' }));
}

async function interpolate(
  project: ComposeProject,
  texts: string[],
  operation: Operation,
): Promise<string[]> {
  const withInput = { ...project, files: [...project.files, '-'] };
  const input = JSON.stringify({ 'x-texts': texts });
  const json = await compose(withInput, ['config', '--format=json'], { ...operation, input });
  return (JSON.parse(json) as { 'x-texts'?: string[] })['x-texts'] ?? [];
}
