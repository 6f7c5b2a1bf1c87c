import { forwardOutput, type Operation } from '../system/operation.ts';
import { docker, dockerFailure, type Engine, tryDocker } from './engine.ts';

export interface ImageRecipe {
  tag: string;
  /** Built with no context, so it can't `COPY`. */
  dockerfile: string;
  args: Record<string, string>;
  cache: boolean;
}

export async function hasImage(engine: Engine, name: string, { signal }: Operation): Promise<boolean> {
  const result = await tryDocker(engine, ['image', 'inspect', '--format={{.Id}}', name], { signal });
  if (result.status === 0) return true;
  if (/no such|not known/i.test(result.stderr)) return false;
  throw dockerFailure('docker image inspect', result);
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
