import { forwardOutput, type Operation } from '../system/operation.ts';
import { run } from '../system/process.ts';
import { apiFind, pingEngine } from './api.ts';
import { builderVariables } from './capabilities.ts';
import { docker, dockerCommand, dockerFailure, type Engine } from './engine.ts';

export interface Image {
  id: string;
  labels: Record<string, string>;
}

export interface ImageRecipe {
  tag: string;
  /** Built with no context, so it can't `COPY`. */
  dockerfile: string;
  args: Record<string, string>;
  labels: Record<string, string>;
  cache: boolean;
}

/** Undefined if the engine doesn't have the image. */
export async function findImage(
  engine: Engine,
  name: string,
  { signal }: Operation,
): Promise<Image | undefined> {
  type RawImage = { Id: string; Config?: { Labels?: Record<string, string> | null } };
  const raw = await apiFind<RawImage>(engine, `/images/${encodeURIComponent(name)}/json`, { signal });
  return raw && { id: raw.Id, labels: raw.Config?.Labels ?? {} };
}

export async function imageId(
  engine: Engine,
  name: string,
  operation: Operation,
): Promise<string | undefined> {
  return (await findImage(engine, name, operation))?.id;
}

export async function pullImage(engine: Engine, name: string, operation: Operation): Promise<void> {
  await docker(engine, ['pull', name], { signal: operation.signal, onLine: forwardOutput(operation) });
}

export async function buildImage(engine: Engine, recipe: ImageRecipe, operation: Operation): Promise<void> {
  const args = Object.entries(recipe.args).map(([name, value]) => `--build-arg=${name}=${value}`);
  const labels = Object.entries(recipe.labels).map(([name, value]) => `--label=${name}=${value}`);
  const cache = recipe.cache ? [] : ['--no-cache'];
  await pingEngine(engine, { signal: operation.signal });
  const command = dockerCommand(engine, [
    'build',
    '--force-rm',
    `--tag=${recipe.tag}`,
    ...args,
    ...labels,
    ...cache,
    '-',
  ]);
  const result = await run(
    { ...command, env: { ...builderVariables(engine), ...command.env } },
    { input: recipe.dockerfile, signal: operation.signal, onLine: forwardOutput(operation) },
  );
  if (result.status !== 0) throw dockerFailure('docker build', result);
}

/** An image that a Dockerfile builds on or copies from. */
export interface BaseImage {
  image: string;
  /** As the Dockerfile has it, before its arguments are filled in. */
  written: string;
  /** The build argument that holds the whole name, in `FROM ${BASE}`. */
  argument?: string;
}

/** What comes before an image's name in `FROM`, `COPY --from` and `RUN --mount`, and then the name. */
const IMAGE_REFERENCE =
  /(^[ \t]*FROM[\s\\]+(?:--\S+[\s\\]+)*|(?<=\s)--from=|(?<=\s)--mount=(?:\S*,)?from=)([^\s,]+)/gim;

/** The images that a Dockerfile names, given these build arguments. Its own stages aren't among them. */
export function baseImages(dockerfile: string, args: Record<string, string | null> = {}): BaseImage[] {
  const text = dockerfile.replace(/\\\n/g, ' ');
  const all = (pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.slice(1));
  const defaults = new Map(all(/^\s*ARG\s+(\w+)=["']?([^\s"']*)/gim).reverse() as [string, string][]);
  const stages = all(/^\s*FROM\s.*\sAS\s+(\S+)/gim).flat();
  const named = all(IMAGE_REFERENCE).flatMap(([, name]) => name ?? []);
  const VARIABLE = /\$\{?(\w+)(?::-([^}]*))?\}?/g;

  return named
    .filter((name) => !stages.includes(name))
    .map((name) => ({
      image: name.replace(
        VARIABLE,
        (_, key: string, fallback = '') => args[key] ?? defaults.get(key) ?? String(fallback),
      ),
      written: name,
      argument: /^\$\{?(\w+)(?::-[^}]*)?\}?$/.exec(name)?.[1],
    }));
}

/** The Dockerfile with other images in place of those that `images` has, by their name as written. */
export function replaceBaseImages(dockerfile: string, images: ReadonlyMap<string, string>): string {
  return dockerfile.replace(
    IMAGE_REFERENCE,
    (_, before: string, name: string) => before + (images.get(name) ?? name),
  );
}
