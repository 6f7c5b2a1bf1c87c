import { basename, isAbsolute } from 'node:path';
import { SANDBOX } from '../../docker/labels.ts';
import { activeServices } from '../../docker/model.ts';
import { slugify } from '../../system/text.ts';
import { statePath } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { branchPath, holdsMainCheckout } from './mounts.ts';
import { entryForPath, requireShared } from './share.ts';

const IMAGE_CONTEXT = /^docker-image:\/\//;

/** Built images get a tag of the sandbox's own, so one branch never runs another's code. */
export function isolateImages(input: OverlayInput, draft: Draft): void {
  const builders = buildersByImage(input);
  for (const [name, { image, build, pull_policy }] of Object.entries(input.model.services)) {
    isolateOtherImages(name, input, draft);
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

/** The images that a service mounts, or runs before it starts. */
function isolateOtherImages(name: string, input: OverlayInput, draft: Draft): void {
  const builders = buildersByImage(input);
  const ownImage = (image?: string) => {
    const builder = image && builders.get(fullName(image));
    return builder ? tagFor(builder, input) : undefined;
  };
  const { volumes = [], pre_start: steps = [] } = input.model.services[name] ?? {};
  for (const mount of volumes.filter(({ type }) => type === 'image')) {
    const source = ownImage(mount.source);
    if (source) draft.mount(name, { ...mount, source });
  }
  if (steps.some(({ image }) => ownImage(image))) {
    const own = steps.map((step) => ({ ...step, image: ownImage(step.image) ?? step.image }));
    draft.setInService(name, ['pre_start'], new Override(own));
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
  for (const key of ['context', 'dockerfile'] as const) {
    const own = build[key] && isolateContext(name, build[key], input, draft);
    if (own) set([key], own);
  }
  for (const [key, context] of Object.entries(contexts)) {
    const image = ownImage(context.replace(IMAGE_CONTEXT, ''));
    const own = image ? `docker-image://${image}` : isolateContext(name, context, input, draft);
    if (own) set(['additional_contexts', key], own);
  }

  const images = new Map<string, string>();
  for (const { image, written, argument } of input.baseImages.get(builder) ?? []) {
    const own = ownImage(image);
    if (!own || Object.hasOwn(contexts, image)) continue;
    if (argument) set(['args', argument], own);
    else images.set(written, own);
    draft.note(
      'own',
      'base-image-renamed',
      `${builder} ${image}`,
      `base image ${image} of ${builder} → ${own}`,
    );
  }
  if (images.size === 0) return;
  // A named build context could replace the image too, but only BuildKit has those.
  const path = statePath(input.sandbox.id, 'dockerfiles', `${builder}.Dockerfile`);
  draft.dockerfiles.push({ path, service: builder, images });
  set(['dockerfile'], path);
  if (build.dockerfile_inline) set(['dockerfile_inline'], '');
}

/** The path that a build reads in place of one in the main checkout. */
function isolateContext(name: string, path: string, input: OverlayInput, draft: Draft): string | undefined {
  if (!isAbsolute(path)) return undefined;
  if (holdsMainCheckout(path, input.sandbox)) {
    requireShared(input, draft, {
      entry: entryForPath(path, input),
      code: 'build-of-main',
      services: [name],
      message: `${name} is built from ${path}, where it finds the main checkout's code and not this branch's`,
      remedy: "Build from the repository, with its neighbours under 'additional_contexts'",
    });
  }
  return branchPath(path, name, input, draft);
}

/** The built services whose images the active ones build on, mount or run first. Each comes after those that it needs. */
export function imagesToBuildFirst(input: Pick<OverlayInput, 'model' | 'sandbox' | 'baseImages'>): string[] {
  const { model, sandbox, baseImages } = input;
  const builders = buildersByImage(input);
  const needs = (name: string): string[] => {
    const { image = '', build, volumes = [], pre_start = [] } = model.services[name] ?? {};
    const builder = build ? name : (builders.get(fullName(image)) ?? name);
    const contexts = Object.values(model.services[builder]?.build?.additional_contexts ?? {});
    const buildsOn = [
      ...(baseImages.get(builder) ?? []).map((base) => base.image),
      ...contexts.map((context) => context.replace(IMAGE_CONTEXT, '')),
    ].flatMap((base) => builders.get(fullName(base)) ?? []);
    const uses = [
      ...volumes.flatMap(({ type, source }) => (type === 'image' && source) || []),
      ...pre_start.flatMap((step) => step.image ?? []),
    ].flatMap((used) => builders.get(fullName(used)) ?? []);
    return [...buildsOn, ...uses].filter((other) => other !== builder);
  };

  const visited = new Set<string>();
  const withNeeds = (name: string): string[] => {
    if (visited.has(name)) return [];
    visited.add(name);
    return [...needs(name).flatMap(withNeeds), name];
  };
  return activeServices(model, sandbox.profiles).flatMap(needs).flatMap(withNeeds);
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
