import { forwardOutput, type Operation } from '../system/operation.ts';
import { apiFind } from './api.ts';
import { docker, type Engine } from './engine.ts';

export interface ImageRecipe {
  tag: string;
  /** Built with no context, so it can't `COPY`. */
  dockerfile: string;
  args: Record<string, string>;
  cache: boolean;
}

/** Undefined if the engine doesn't have the image. */
export async function imageId(
  engine: Engine,
  name: string,
  { signal }: Operation,
): Promise<string | undefined> {
  return (await apiFind<{ Id: string }>(engine, `/images/${encodeURIComponent(name)}/json`, { signal }))?.Id;
}

export async function pullImage(engine: Engine, name: string, operation: Operation): Promise<void> {
  await docker(engine, ['pull', name], { signal: operation.signal, onLine: forwardOutput(operation) });
}

export async function buildImage(engine: Engine, recipe: ImageRecipe, operation: Operation): Promise<void> {
  const args = Object.entries(recipe.args).map(([name, value]) => `--build-arg=${name}=${value}`);
  const cache = recipe.cache ? [] : ['--no-cache'];
  await docker(engine, ['build', '--force-rm', `--tag=${recipe.tag}`, ...args, ...cache, '-'], {
    input: recipe.dockerfile,
    signal: operation.signal,
    onLine: forwardOutput(operation),
  });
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
