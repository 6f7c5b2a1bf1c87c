import { statSync } from 'node:fs';
import { copyVolumes } from '../../docker/copy/copy.ts';
import { findTools } from '../../docker/copy/tools.ts';
import { bestEffort } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { privateOriginals } from '../overlay/mounts.ts';
import { privateMountsOf, savePrivateMounts } from '../record/private-mounts.ts';
import { engineOf } from '../record/sandbox.ts';
import { type Stack, sharingOf } from '../stack/stack.ts';

/** A sandbox from before private mounts has its data in the outside folders. It gets a copy of them, once. */
export async function copyInheritedMounts(stack: Stack, operation: Operation): Promise<void> {
  const { sandbox } = stack;
  const mounts = privateMountsOf(sandbox.id);
  const due = mounts.filter(
    ({ inherits, original }) => inherits && privateOriginals(sharingOf(stack)).includes(original),
  );
  if (due.length === 0) return;
  const pairs = due
    .filter(({ original }) => bestEffort(() => statSync(original).isDirectory()))
    .filter((mount) => !due.some((outer) => outer !== mount && isInside(outer.original, mount.original)))
    .map(({ original, path }) => ({ from: original, to: path }));
  if (pairs.length > 0) {
    const engine = engineOf(sandbox);
    progress(
      operation,
      `Copying ${pairs.map(({ from }) => from).join(', ')}, as the sandbox's data was there. To go on sharing it, interrupt this and list it under 'share'...`,
    );
    const tools = await findTools(
      engine,
      sandbox.services.flatMap(({ image }) => image ?? []),
      operation,
    );
    await copyVolumes({ engine, pairs, tools, sandboxId: sandbox.id }, operation);
  }
  savePrivateMounts(
    sandbox.id,
    mounts.map((mount) => (due.includes(mount) ? { ...mount, inherits: undefined } : mount)),
  );
}
