import { join } from 'node:path';
import type { Stack } from '../../sandbox/stack/stack.ts';
import { isInside } from '../../system/files.ts';

/** The services that mount a changed file. With no list of `changed` files, any file of the sandbox may have. */
export function staleServices({ sandbox, model }: Stack, changed: string[] | undefined): string[] {
  const files = changed?.map((file) => join(sandbox.path, file));
  const holdsChange = (path: string) =>
    files ? files.some((file) => isInside(path, file)) : isInside(sandbox.path, path);
  return Object.entries(model.services)
    .filter(([, { volumes = [] }]) =>
      volumes.some(({ type, source }) => type === 'bind' && source && holdsChange(source)),
    )
    .map(([name]) => name);
}
