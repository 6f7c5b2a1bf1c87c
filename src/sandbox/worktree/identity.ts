import { createHash } from 'node:crypto';
import { discoverRepository, type Repository } from '../../git/repository.ts';
import { findComposeFiles } from '../../project/compose-files.ts';
import { projectName } from '../../project/name.ts';
import { usesPreset } from '../../project/preset.ts';
import { type Settings, settingsFrom } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import { slugify } from '../../system/text.ts';
import { readComposeSettings } from '../files/compose-settings.ts';
import { hasFolder, type Sandbox, sandboxHolding } from '../record/sandbox.ts';
import { projectSettingsText } from '../record/settings.ts';
import { repositoryHolding } from './checkouts.ts';

/** A repository with a Compose stack, as seen from one place in it. */
export interface Project {
  repository: Repository;
  name: string;
  /** The main checkout's settings, and their text. */
  settings: Settings;
  settingsText?: string;
  /** Whether the main checkout has a Compose file. */
  hasCompose: boolean;
}

const MAX_NAME_LENGTH = 64;

/** Inside a sandbox the repository comes from our record, since a service may have rewritten `.git`. */
export async function projectAt(cwd: string, known: Sandbox[]): Promise<Project> {
  const holder = sandboxHolding(known.filter(hasFolder), cwd);
  return projectOf(holder ?? (await discoverRepository(cwd)));
}

/** Like `projectAt`, but undefined outside a repository. */
export async function findProject(cwd: string, known: Sandbox[]): Promise<Project | undefined> {
  const repository = await repositoryHolding(cwd, known);
  return repository && projectOf(repository);
}

export async function projectOf({ gitDir, commonDir, path, mainPath }: Repository): Promise<Project> {
  const repository = { gitDir, commonDir, path, mainPath };
  const { text, file } = await projectSettingsText(repository);
  const settings = await settingsFrom(text, file);
  const files = mainPath
    ? await findComposeFiles(
        { gitDir: commonDir, path: mainPath },
        settings,
        await readComposeSettings({ path: mainPath }),
      )
    : [];
  const preset = mainPath !== undefined && (files.length === 0 || usesPreset(files));
  return {
    repository,
    name: projectName(repository, settings, preset),
    settings,
    settingsText: text,
    hasCompose: files.length > 0,
  };
}

export function sandboxName(typed: string): string {
  const name = slugify(typed);
  if (name === '') {
    const message = `The name ${JSON.stringify(typed)} has no letters (a-z) or digits`;
    throw new KtrdrError('name-invalid', message, { hint: 'Choose a name such as my-feature.' });
  }
  if (name.length > MAX_NAME_LENGTH) {
    const message = `The name is too long: it has ${name.length} characters, and the limit is ${MAX_NAME_LENGTH}`;
    throw new KtrdrError('name-invalid', message, {
      hint: 'Choose a shorter one. --branch takes a long branch name.',
    });
  }
  return name;
}

/** Ids are unique on the machine. When another repository of the same name has this one, a suffix tells them apart. */
export function idFor({ name: project, repository }: Project, name: string, known: Sandbox[]): string {
  const own = known.find((sandbox) => sandbox.commonDir === repository.commonDir && sandbox.name === name);
  const plain = `${project}--${name}`;
  if (own || !known.some(({ id }) => id === plain)) return own?.id ?? plain;
  return `${project}-${createHash('sha256').update(repository.commonDir).digest('hex').slice(0, 6)}--${name}`;
}

/** The name of the folder and the default branch. It is the id, except for the Python tool's one-dash ids. */
export function folderName(project: Project, { id, name }: Pick<Sandbox, 'id' | 'name'>): string {
  return id.includes('--') ? id : `${project.name}--${name}`;
}
