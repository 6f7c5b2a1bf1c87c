import { basename } from 'node:path';
import { SANDBOX } from '../../docker/labels.ts';
import { slugify } from '../../system/text.ts';
import { type Draft, Override, type Subject } from './draft.ts';

/** Built images get a tag of the sandbox's own, so one branch never runs another's code. */
export function isolateImages(subject: Subject, draft: Draft): void {
  const tags = ownTags(subject);
  for (const [name, { image, build, pull_policy }] of Object.entries(subject.model.services)) {
    const own = imageOf(name, subject, tags);
    if (!own || own === image) continue;
    draft.setInService(name, ['image'], own);
    // No registry has that tag. Compose would ask one first.
    if (pull_policy !== 'build') draft.setInService(name, ['pull_policy'], 'never');
    if (image) draft.note('own', `image ${image} of ${name} → ${own}`);
    if (!build) continue;

    draft.setInService(name, ['build', 'labels', SANDBOX], subject.sandbox.id);
    if (build.tags) draft.setInService(name, ['build', 'tags'], new Override([]));
    for (const [key, context] of Object.entries(build.additional_contexts ?? {})) {
      const base = tags.get(fullName(context.replace(/^docker-image:\/\//, '')));
      if (base) draft.setInService(name, ['build', 'additional_contexts', key], `docker-image://${base}`);
    }
  }
}

/** The image that a service runs in this sandbox. */
export function imageOf(
  name: string,
  subject: Pick<Subject, 'model' | 'sandbox'>,
  tags = ownTags(subject),
): string | undefined {
  const { image, build } = subject.model.services[name] ?? {};
  return build ? tagFor(name, subject) : image && (tags.get(fullName(image)) ?? image);
}

function tagFor(service: string, { sandbox }: Pick<Subject, 'sandbox'>): string {
  const word = service.toLowerCase();
  return `${sandbox.id}_${/^[a-z0-9]+(([._]|-+)[a-z0-9]+)*$/.test(word) ? word : slugify(word)}`;
}

/** Every name by which another service could mean a built image, with the sandbox's tag for it. */
function ownTags(subject: Pick<Subject, 'model' | 'sandbox'>): Map<string, string> {
  const { id, project, mainPath } = subject.sandbox;
  const projects = [id, project, basename(mainPath ?? project).toLowerCase()];
  const built = Object.entries(subject.model.services).filter(([, { build }]) => build);
  return new Map(
    built.flatMap(([name, { image, build }]) => {
      const names = image ? [image] : projects.map((prefix) => `${prefix}-${name}`);
      return [...names, ...(build?.tags ?? [])].map((tag) => [fullName(tag), tagFor(name, subject)] as const);
    }),
  );
}

function fullName(image: string): string {
  const short = image.replace(/^docker\.io\/(library\/)?/, '');
  return /[:@][^/]*$/.test(short) ? short : `${short}:latest`;
}
