import { KtrdrError } from '../../system/errors.ts';
import { homePath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { lines } from '../../system/text.ts';
import { docker, dockerFailure, type Engine, tryDocker } from '../engine.ts';
import { COMPOSE_PROJECT } from '../labels.ts';

/** An image to copy with, and its `cp`. With none, the engine does the copying. */
export interface Tools {
  image: string;
  kind: 'gnu' | 'busybox' | 'none';
}

/** Borrows an image's shell, and nothing else that the image asks for. */
export const BARE_SHELL = [
  '--entrypoint=sh',
  '--user=0:0',
  '--workdir=/',
  '--network=none',
  '--no-healthcheck',
  '--log-driver=none',
  '--pull=never',
  // An engine may add an init by default, and the shell must be process 1 to outlast settle.sh's `kill`.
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

/** The best tools in a stack's images, by id, or failing those in a base image that the engine has. Never pulls. */
export async function findTools(
  engine: Engine,
  stackImages: readonly string[],
  operation: Operation,
): Promise<Tools | undefined> {
  const own = await bestOf(engine, stackImages, operation);
  if (own && own.kind !== 'none') return own;
  const filters = BASE_IMAGES.map((name) => `--filter=reference=${name}`);
  const base = await docker(engine, ['image', 'ls', '--quiet', '--no-trunc', ...filters], operation);
  return (await bestOf(engine, lines(base), operation)) ?? own;
}

async function bestOf(
  engine: Engine,
  images: readonly string[],
  operation: Operation,
): Promise<Tools | undefined> {
  if (images.length === 0) return undefined;
  const present = await tryDocker(
    engine,
    ['image', 'inspect', '--format={{.Id}}', ...new Set(images)],
    operation,
  );
  const found: Tools[] = [];
  for (const image of lines(present.stdout)) {
    const kind = await kindOf(engine, image, operation);
    if (kind === 'gnu') return { image, kind };
    found.push({ image, kind });
  }
  return found.find(({ kind }) => kind === 'busybox') ?? found[0];
}

/** A probe takes a container, and an image's id fixes its content, so the answers are kept. */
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

export async function chooseTools(
  engine: Engine,
  images: readonly string[],
  operation: Operation,
): Promise<Tools> {
  const tools = await findTools(engine, images, operation);
  if (tools && tools.kind !== 'none') return tools;
  throw new KtrdrError('no-image', "No image here has a shell and 'cp' to copy volumes with", {
    hint: "Run 'docker pull busybox'.",
  });
}
