// Where a new sandbox goes, and what an earlier sandbox of the same name left there.
import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { forgetWorktree, worktreeAt } from '../../git/worktrees.ts';
import { KtrdrError } from '../../system/errors.ts';
import { unlessMissing } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { unregister } from '../record/registry.ts';
import { blankSandbox, hasFolder, type Sandbox } from '../record/sandbox.ts';
import { readRecord } from '../record/store.ts';
import { folderName, type Project } from './identity.ts';
import { saveWork } from './rescue.ts';

interface NewSandbox {
  id: string;
  name: string;
  project: Project;
  /** The name as the user gave it. */
  typed: string;
}

/** A blank sandbox beside the main checkout. Throws when its name or its path is taken. */
export function newSandboxLocation({ id, name, project, typed }: NewSandbox): Sandbox {
  const { commonDir, mainPath } = project.repository;
  const path = join(dirname(mainPath ?? commonDir), folderName(project, { id, name }));
  const earlier = readRecord(id);
  if (earlier && hasFolder(earlier)) throw folderExists(earlier.path, earlierHint(earlier, typed));
  if (unlessMissing(() => lstatSync(path))) {
    throw folderExists(
      path,
      "Choose another name, or move that folder away. If it is a checkout, 'ktrdr sandbox init' in it adopts it.",
    );
  }
  const repository = { gitDir: join(commonDir, 'worktrees', basename(path)), commonDir, mainPath };
  return blankSandbox({
    id,
    name,
    project: project.name,
    path,
    ...repository,
    origin: 'created',
    preset: false,
  });
}

/** Takes over from a sandbox of this name that was deleted by hand, whose git entry and Docker data remain. */
export async function takeOver(blank: Sandbox, operation: Operation): Promise<Sandbox> {
  if (worktreeAt(blank.commonDir, blank.path)) {
    await saveWork(blank, operation);
    await forgetWorktree(blank.commonDir, blank.path);
  }
  const deleted = readRecord(blank.id);
  if (deleted) await unregister(blank.id);
  if (!deleted?.engine) return blank;
  const message = 'A deleted sandbox of this name may have left data, which this one takes over';
  notice(operation, {
    code: 'data-taken-over',
    subject: blank.name,
    message,
    hint: "To start empty, run 'ktrdr sandbox down -v' in it.",
  });
  const { engine, remoteHost, anonymousVolumes, subnets } = deleted;
  return { ...blank, engine, remoteHost, anonymousVolumes, subnets };
}

function earlierHint({ name }: Sandbox, typed: string): string {
  const shortened = name === typed ? '' : ` ${JSON.stringify(typed)} comes to the same name.`;
  return `It is sandbox ${name}.${shortened} Start it with 'ktrdr sandbox up --sandbox ${name}', choose another name, or run 'ktrdr sandbox destroy ${name}'.`;
}

function folderExists(path: string, hint: string): KtrdrError {
  return new KtrdrError('folder-exists', `Directory already exists: ${path}`, {
    hint,
  });
}
