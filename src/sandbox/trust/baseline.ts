// The last trusted stack of a sandbox that was never seen in a trusted state: the main checkout's, as if it were in
// the sandbox's folder.
import { join, relative } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { allRecords } from '../record/store.ts';
import { isUntrusted } from '../record/trust.ts';
import { resolveCompose, withComposeFiles } from '../stack/resolve.ts';
import type { Stack } from '../stack/stack.ts';

/** Undefined when there is no trusted main checkout, or Compose can't read its files. */
export async function mainStack(sandbox: Sandbox, operation: Operation): Promise<Stack | undefined> {
  const { mainPath: path, commonDir } = sandbox;
  if (!path || untrustedMainCheckout(sandbox)) return undefined;
  const settings = await trustedSettingsOf(sandbox);
  try {
    const main = await withComposeFiles({ ...sandbox, path, gitDir: commonDir }, settings);
    const { model, text } = await resolveCompose(main, operation);
    return { sandbox: main, settings, model, source: text };
  } catch (error) {
    if (error instanceof KtrdrError && error.fault === 'files') return undefined;
    throw error;
  }
}

/** Maps a path of one checkout to the same place in another. */
export function movePath(from: Sandbox, to: Pick<Sandbox, 'path'>): (path: string) => string {
  return (path) => (isInside(from.path, path) ? join(to.path, relative(from.path, path)) : path);
}

/** The main checkout's own record, if it is an adopted sandbox that is untrusted. */
export function untrustedMainCheckout({ mainPath }: Pick<Sandbox, 'mainPath'>): Sandbox | undefined {
  return allRecords().find(({ id, path }) => path === mainPath && isUntrusted(id));
}
