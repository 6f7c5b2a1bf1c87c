// Compose reads its files anew for each command, and running code can change them just after they were approved.
// So an untrusted sandbox's containers are made from a copy of the approved model, kept outside its folder.
import { dirname } from 'node:path';
import { type ComposeProject, formatModel } from '../../docker/compose.ts';
import type { ComposeModel } from '../../docker/model.ts';
import { writeIfChanged } from '../../system/files.ts';
import { dotenvPaths, readUsersEnvFiles } from '../files/env-file.ts';
import { overlayPath, resolvedProjectOf } from '../record/environment.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import type { ApprovedStack } from '../trust/approval.ts';

/** The Compose project to build, create and start from. Call it under the sandbox's lock. */
export function approvedProject({ sandbox, model }: ApprovedStack): ComposeProject {
  const project = resolvedProjectOf(sandbox);
  if (!isUntrusted(sandbox.id)) return project;
  const file = statePath(sandbox.id, 'approved-compose.json');
  writeIfChanged(file, formatModel(model));
  return {
    ...project,
    files: [file, overlayPath(sandbox)],
    directory: dirname(sandbox.composeFiles[0] ?? file),
    envFiles: needsEnvFiles(model) ? project.envFiles : [writePlatformFile(sandbox)],
  };
}

/** Compose gives these their variables as it starts them, so the model doesn't have the values. */
function needsEnvFiles({ services, secrets = {}, configs = {} }: ComposeModel): boolean {
  return (
    Object.values(services).some(({ provider }) => provider) ||
    [...Object.values(secrets), ...Object.values(configs)].some(({ environment }) => environment)
  );
}

/** Stands in for `.env`, which could name a variable of the shell or a profile. The platform isn't in the model. */
function writePlatformFile(sandbox: Sandbox): string {
  const { DOCKER_DEFAULT_PLATFORM: platform = '' } = readUsersEnvFiles(
    sandbox.envFiles ?? dotenvPaths(sandbox),
  );
  const file = statePath(sandbox.id, 'approved-compose.env');
  writeIfChanged(file, /^[\w/]+$/.test(platform) ? `DOCKER_DEFAULT_PLATFORM=${platform}\n` : '');
  return file;
}
