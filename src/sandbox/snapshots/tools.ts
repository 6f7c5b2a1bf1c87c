import { findTools, type Tools } from '../../docker/copy/tools.ts';
import type { Engine } from '../../docker/engine.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';

export async function chooseTools(
  engine: Engine,
  images: readonly string[],
  operation: Operation,
): Promise<Tools> {
  const tools = await findTools(engine, images, operation);
  const hint = "'docker pull busybox' gives ktrdr one to use.";
  if (!tools)
    throw new KtrdrError('no-image', "None of the stack's images is left to copy its volumes with", { hint });
  if (tools.kind === 'none') {
    notice(operation, {
      code: 'no-tools',
      subject: 'busybox',
      message:
        "No image here has a shell and 'cp', so the copy is slower, and fills in the holes of sparse files",
      hint,
    });
  }
  return tools;
}
