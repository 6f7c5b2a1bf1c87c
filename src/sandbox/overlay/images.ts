import { basename } from 'node:path';
import { SANDBOX } from '../../docker/labels.ts';
import { activeServices } from '../../docker/model.ts';
import { slugify } from '../../system/text.ts';
import { type Draft, Override, type Subject } from './draft.ts';

/** Built images get a tag of the sandbox's own, so one branch never runs another's code. */
export function isolateImages(subject: Subject, draft: Draft): void {
  const builders = buildersByImage(subject);
  for (const [name, { image, build, pull_policy }] of Object.entries(subject.model.services)) {
    const builder = build ? name : image && builders.get(fullName(image));
    if (!builder) continue;
    const own = tagFor(builder, subject);
    draft.setInService(name, ['image'], own);
    // No registry has that tag. Compose would ask one first.
    if (pull_policy !== 'build') draft.setInService(name, ['pull_policy'], 'never');
    if (image) draft.note('own', `image ${image} of ${name} → ${own}`);
    if (build) isolateBuild(name, name, subject, draft);
    else if (standIn(builder, subject) === name) isolateBuild(name, builder, subject, draft);
  }
}

/** Gives `name` the build of `builder`, which is usually itself. */
function isolateBuild(name: string, builder: string, subject: Subject, draft: Draft): void {
  const builders = buildersByImage(subject);
  const ownImage = (image: string) => {
    const other = builders.get(fullName(image));
    // A service may build on the public image whose name it takes.
    return other && other !== builder ? tagFor(other, subject) : undefined;
  };
  const set = (path: string[], value: unknown) => draft.setInService(name, ['build', ...path], value);
  const { build = {} } = subject.model.services[builder] ?? {};
  const contexts = build.additional_contexts ?? {};

  if (name !== builder) set([], structuredClone(build));
  set(['labels', SANDBOX], subject.sandbox.id);
  if (build.tags) set(['tags'], new Override([]));
  for (const [key, context] of Object.entries(contexts)) {
    const own = ownImage(context.replace(/^docker-image:\/\//, ''));
    if (own) set(['additional_contexts', key], `docker-image://${own}`);
  }
  for (const { image, argument } of subject.baseImages.get(builder) ?? []) {
    const own = ownImage(image);
    if (!own || Object.hasOwn(contexts, image)) continue;
    if (argument) set(['args', argument], own);
    else {
      draft.note(
        'shared',
        `the Dockerfile of ${builder} names image ${image}, so it gets the main checkout's build and not this branch's`,
        `Write 'ARG BASE=${image}' and 'FROM \${BASE}' there, and each sandbox gets its own.`,
      );
    }
  }
}

/** Nothing would build the image of a service whose profile is off, so the first service that runs it does. */
function standIn(builder: string, subject: Subject): string | undefined {
  const active = activeServices(subject.model, subject.sandbox.profiles);
  const runsIt = (name: string) => imageOf(name, subject) === tagFor(builder, subject);
  return active.includes(builder) ? undefined : active.find(runsIt);
}

/** The image that a service runs in this sandbox. */
export function imageOf(name: string, subject: Pick<Subject, 'model' | 'sandbox'>): string | undefined {
  const { image, build } = subject.model.services[name] ?? {};
  const builder = build ? name : image && buildersByImage(subject).get(fullName(image));
  return builder ? tagFor(builder, subject) : image;
}

function tagFor(service: string, { sandbox }: Pick<Subject, 'sandbox'>): string {
  const word = service.toLowerCase();
  return `${sandbox.id}_${/^[a-z0-9]+(([._]|-+)[a-z0-9]+)*$/.test(word) ? word : slugify(word)}`;
}

/** Every name by which another service could mean a built image, with the service that builds it. */
function buildersByImage(subject: Pick<Subject, 'model' | 'sandbox'>): Map<string, string> {
  const { id, project, mainPath } = subject.sandbox;
  const projects = [id, project, basename(mainPath ?? project).toLowerCase()];
  const built = Object.entries(subject.model.services).filter(([, { build }]) => build);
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
