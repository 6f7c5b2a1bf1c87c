import { basename } from 'node:path';
import { SANDBOX } from '../../docker/labels.ts';
import { activeServices } from '../../docker/model.ts';
import { slugify } from '../../system/text.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';

/** Built images get a tag of the sandbox's own, so one branch never runs another's code. */
export function isolateImages(input: OverlayInput, draft: Draft): void {
  const builders = buildersByImage(input);
  for (const [name, { image, build, pull_policy }] of Object.entries(input.model.services)) {
    const builder = build ? name : image && builders.get(fullName(image));
    if (!builder) continue;
    const own = tagFor(builder, input);
    draft.setInService(name, ['image'], own);
    // No registry has that tag, and Compose would try to pull it first.
    if (pull_policy !== 'build') draft.setInService(name, ['pull_policy'], 'never');
    if (image) draft.note('own', 'image-renamed', name, `image ${image} of ${name} → ${own}`);
    if (build) isolateBuild(name, name, input, draft);
    else if (substituteBuilder(builder, input) === name) isolateBuild(name, builder, input, draft);
  }
}

/** Gives `name` the build of `builder`, which is usually itself. */
function isolateBuild(name: string, builder: string, input: OverlayInput, draft: Draft): void {
  const builders = buildersByImage(input);
  const ownImage = (image: string) => {
    const other = builders.get(fullName(image));
    // A service may build on the public image whose name it takes.
    return other && other !== builder ? tagFor(other, input) : undefined;
  };
  const set = (path: string[], value: unknown) => draft.setInService(name, ['build', ...path], value);
  const { build = {} } = input.model.services[builder] ?? {};
  const contexts = build.additional_contexts ?? {};

  if (name !== builder) set([], structuredClone(build));
  set(['labels', SANDBOX], input.sandbox.id);
  if (build.tags) set(['tags'], new Override([]));
  for (const [key, context] of Object.entries(contexts)) {
    const own = ownImage(context.replace(/^docker-image:\/\//, ''));
    if (own) set(['additional_contexts', key], `docker-image://${own}`);
  }
  for (const { image, argument } of input.baseImages.get(builder) ?? []) {
    const own = ownImage(image);
    if (!own || Object.hasOwn(contexts, image)) continue;
    if (argument) set(['args', argument], own);
    else {
      const message = `the Dockerfile of ${builder} names image ${image}, so it gets the main checkout's build and not this branch's`;
      const hint = `Write 'ARG BASE=${image}' and 'FROM \${BASE}' there, and each sandbox gets its own.`;
      draft.note('shared', 'base-image-shared', builder, message, hint);
    }
  }
}

/** Compose doesn't build a service whose profile is off, so the first active service with its image builds it. */
function substituteBuilder(builder: string, input: OverlayInput): string | undefined {
  const active = activeServices(input.model, input.sandbox.profiles);
  const runsIt = (name: string) => imageOf(name, input) === tagFor(builder, input);
  return active.includes(builder) ? undefined : active.find(runsIt);
}

/** The image that a service runs in this sandbox. */
export function imageOf(name: string, input: Pick<OverlayInput, 'model' | 'sandbox'>): string | undefined {
  const { image, build } = input.model.services[name] ?? {};
  const builder = build ? name : image && buildersByImage(input).get(fullName(image));
  return builder ? tagFor(builder, input) : image;
}

function tagFor(service: string, { sandbox }: Pick<OverlayInput, 'sandbox'>): string {
  const word = service.toLowerCase();
  return `${sandbox.id}_${/^[a-z0-9]+(([._]|-+)[a-z0-9]+)*$/.test(word) ? word : slugify(word)}`;
}

/** Maps each name that can refer to a built image to the service that builds it. */
function buildersByImage(input: Pick<OverlayInput, 'model' | 'sandbox'>): Map<string, string> {
  const { id, project, mainPath } = input.sandbox;
  const projects = [id, project, basename(mainPath ?? project).toLowerCase()];
  const built = Object.entries(input.model.services).filter(([, { build }]) => build);
  return new Map(
    built.flatMap(([name, { image, build }]) => {
      const names = image ? [image] : projects.map((prefix) => `${prefix}-${name}`);
      return [...names, ...(build?.tags ?? [])].map((tag) => [fullName(tag), name] as const);
    }),
  );
}

function fullName(image: string): string {
  const short = image.replace(/^docker\.io\/(library\/)?/, '');
  return /[:@][^/]*$/.test(short) ? short : `${short}:latest`;
}
