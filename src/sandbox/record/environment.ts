import { existsSync } from 'node:fs';
import type { ComposeProject } from '../../docker/compose.ts';
import { NO_REMOTE_FILES, withEngine } from '../../docker/engine.ts';
import { withoutGitLocation } from '../../git/git.ts';
import type { Variables } from '../../system/dotenv.ts';
import { allPorts, engineOf, type Sandbox, statePath } from './sandbox.ts';
import { isValidId, readRecord } from './store.ts';
import { readTrust } from './trust.ts';

export function overlayPath(sandbox: Sandbox): string {
  return statePath(sandbox.id, 'overlay.yaml');
}

/** The variables that point a shell, and a plain `docker compose` in it, at the sandbox. */
export function sandboxVariables(sandbox: Sandbox): Variables {
  return { ...trustedVariables(sandbox), ...composeSelection(sandbox), ...sandbox.engine };
}

const OWN_VARIABLE =
  /^(INSTANCE_ID|COMPOSE_PROJECT_NAME|SLOT_NUMBER|CREATED_AT|SANDBOX_VERSION|KTRDR_SHARED_DIR)$/;

/** Leaves out what untrusted code may have set. With PYTHONPATH, for one, a program on the host would run its files. */
function trustedVariables(sandbox: Sandbox): Variables {
  const { id, variables } = sandbox;
  const trust = readTrust(id);
  if (trust.trusted) return variables;
  const isTrusted = ([name, value]: [string, string]) =>
    OWN_VARIABLE.test(name) ||
    trust.variables?.[name] === value ||
    allPorts(sandbox).some(({ variable }) => variable === name);
  return Object.fromEntries(Object.entries(variables).filter(isTrusted));
}

function composeSelection(sandbox: Sandbox): Variables {
  // With every service behind a profile, none is active, and `--profile` must still get the overlay.
  return sandbox.services.length > 0 || existsSync(overlayPath(sandbox)) ? selectionWithOverlay(sandbox) : {};
}

export function selectionWithOverlay(sandbox: Sandbox): Variables {
  const files = [...sandbox.composeFiles, overlayPath(sandbox)];
  const separator = files.some((file) => file.includes(':')) ? '|' : ':';
  return {
    COMPOSE_FILE: files.join(separator),
    COMPOSE_PATH_SEPARATOR: separator,
    ...(sandbox.profiles.length > 0 && { COMPOSE_PROFILES: sandbox.profiles.join(',') }),
  };
}

/** The whole environment of a program that runs on the host for this sandbox. */
export function hostEnvironment(sandbox: Sandbox): NodeJS.ProcessEnv {
  return withEngine({ ...callersEnvironment(), ...sandboxVariables(sandbox) }, engineOf(sandbox));
}

/** This process's environment, without what `eval "$(ktrdr sandbox env)"` set for another sandbox. */
export function callersEnvironment(): NodeJS.ProcessEnv {
  const id = process.env.INSTANCE_ID;
  const other = isValidId(id) ? readRecord(id) : undefined;
  const inherited = other ? { ...other.variables, ...composeSelection(other) } : {};
  return Object.fromEntries(
    Object.entries(withoutGitLocation(process.env)).filter(([name, value]) => inherited[name] !== value),
  );
}

/** The sandbox's Compose project: the user's files, and the overlay on top. */
export function composeProjectOf(sandbox: Sandbox): ComposeProject {
  const { trusted, withheld } = readTrust(sandbox.id);
  return {
    name: sandbox.id,
    engine: engineOf(sandbox),
    files: [...sandbox.composeFiles, overlayPath(sandbox)],
    envFiles: sandbox.envFiles?.filter((file) => existsSync(file)),
    profiles: sandbox.profiles,
    folder: sandbox.path,
    // `${PWD}/data` must not lead to the folder that the command was typed in.
    env: {
      ...(!trusted && NO_REMOTE_FILES),
      ...callersEnvironment(),
      ...withheld?.shell,
      ...sandbox.variables,
      PWD: sandbox.path,
    },
  };
}

/**
 * The same for a copy of the resolved model, which needs none of an untrusted sandbox's variables. Compose passes them
 * to providers and credential helpers, where one such as PYTHONPATH would run the folder's files.
 */
export function resolvedProjectOf(sandbox: Sandbox): ComposeProject {
  const project = composeProjectOf(sandbox);
  if (readTrust(sandbox.id).trusted) return project;
  const isKept = ([name]: [string, unknown]) => OWN_VARIABLE.test(name) || !(name in sandbox.variables);
  return { ...project, env: Object.fromEntries(Object.entries(project.env).filter(isKept)) };
}
