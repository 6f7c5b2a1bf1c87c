// Finds an image whose shell and `cp` the copy's helper container can use.
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { homePath } from '../../system/files.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { api, filtered } from '../api.ts';
import { dockerFailure, type Engine, tryDocker } from '../engine.ts';
import { imageId, pullImage } from '../images.ts';
import { COMPOSE_PROJECT } from '../labels.ts';

/** An image, and the kind of `cp` that it has. */
export interface Tools {
  image: string;
  kind: 'gnu' | 'busybox' | 'none';
}

/** Options of `docker run` that use an image's shell, and nothing else that the image asks for. */
export const BARE_SHELL = [
  '--entrypoint=sh',
  '--user=0:0',
  '--workdir=/',
  '--network=none',
  '--no-healthcheck',
  '--log-driver=none',
  '--pull=never',
  // An engine may add an init by default, and the shell must be process 1 to survive swap.sh's `kill`.
  '--init=false',
  // An image that Compose built would make the container one of that project's.
  `--label=${COMPOSE_PROJECT}=`,
];

const FORMAT_VERSION = 1;
const BASE_IMAGES = ['debian', 'ubuntu', 'alpine', 'busybox'];
/** The status of `docker run` when the engine failed, which says nothing about the image. */
const ENGINE_FAILED = 125;
const PROBE = `
for tool in cp mv rm mkdir du find stat chown chmod sleep; do command -v $tool >/dev/null || exit; done
case $(cp --help 2>&1) in *--sparse*) echo gnu ;; *BusyBox*) echo busybox ;; esac`;

/** The best tools in a stack's images, or else in a base image that the engine has, or else a pulled `busybox`. */
export async function findTools(
  engine: Engine,
  stackImages: readonly string[],
  operation: Operation,
): Promise<Tools> {
  const tools =
    (await bestOf(engine, stackImages, operation)) ??
    (await bestOf(engine, await listBaseImages(engine, operation), operation));
  if (tools) return tools;
  progress(operation, "Pulling busybox, as no image here has a shell and 'cp'...");
  await pullImage(engine, 'busybox', operation).catch((cause: unknown) => {
    if (!hasCode(cause, 'docker-failed')) throw cause;
    const message = `No image here has a shell and 'cp' to copy volumes with\n${messageOf(cause)}`;
    const hint = "No data was changed. Run 'docker pull busybox', then repeat the command.";
    throw new KtrdrError('no-image', message, { hint, cause });
  });
  return { image: 'busybox', kind: 'busybox' };
}

async function listBaseImages(engine: Engine, { signal }: Operation): Promise<string[]> {
  const query = filtered({ reference: BASE_IMAGES });
  const images = await api<{ Id: string }[]>(engine, 'GET /images/json', { query, signal });
  return images?.map(({ Id }) => Id) ?? [];
}

async function bestOf(
  engine: Engine,
  images: readonly string[],
  operation: Operation,
): Promise<Tools | undefined> {
  let best: Tools | undefined;
  for (const name of new Set(images)) {
    const image = await imageId(engine, name, operation);
    if (!image) continue;
    const kind = await kindOf(engine, image, operation);
    if (kind === 'gnu') return { image, kind };
    if (kind === 'busybox') best ??= { image, kind };
  }
  return best;
}

/** Cached by the image's id, as each probe starts a container. */
async function kindOf(engine: Engine, image: string, operation: Operation): Promise<Tools['kind']> {
  const file = homePath('cache', 'copy-tools.json');
  const known = readState<Record<string, Tools['kind']>>(file, FORMAT_VERSION) ?? {};
  if (known[image]) return known[image];
  const result = await tryDocker(engine, ['run', '--rm', ...BARE_SHELL, image, '-c', PROBE], operation);
  if (result.status === ENGINE_FAILED) throw dockerFailure('docker run', result);
  const kind = (['gnu', 'busybox'] as const).find((name) => name === result.stdout.trim()) ?? 'none';
  writeState(file, FORMAT_VERSION, { ...known, [image]: kind });
  return kind;
}
