import { type ComposeProject, type RawModel, readRawModel, resolveModel } from '../../docker/compose.ts';
import type { ComposeModel } from '../../docker/model.ts';
import { findComposeFiles } from '../../project/compose-files.ts';
import type { Settings } from '../../project/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { envFilesFromShell, readComposeSettings } from '../files/compose-settings.ts';
import { dotenvPaths, readUsersEnvFiles } from '../files/env-file.ts';
import { withOriginalNames } from '../files/original-names.ts';
import { originalPortsIn, withOriginalPorts, withOriginalRawPorts } from '../files/original-ports.ts';
import { countHostUses, type PortRequest, portRequests } from '../ports/requests.ts';
import { callersEnvironment, composeProjectOf } from '../record/environment.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import { noComposeFile } from './services.ts';

/** The user's own files as Compose resolves them, without the overlay. */
export interface ResolvedCompose {
  /** Has every profile's services where it can, since `--profile` may start any of them. */
  model: ComposeModel;
  /** The files before interpolation. */
  text: string;
  requests: PortRequest[];
  /** Variable names that the project already uses. */
  usedNames: Set<string>;
  /** Every word in the files. A variable that isn't among them can't affect the model. */
  words: Set<string>;
  /** Whether the sandbox's variables have since changed in a way that could change the model. */
  differsFor: (sandbox: Sandbox) => boolean;
  /** Resolves the same files again, with the sandbox's current variables. */
  again: (sandbox: Sandbox) => Promise<ResolvedCompose>;
}

const MAY_INTERPOLATE = /\$|\b(include|extends)\b/;

/** Finds the Compose files and profiles as they are now. */
export async function withComposeFiles(sandbox: Sandbox, settings: Settings): Promise<Sandbox> {
  const inRoot = await readComposeSettings(sandbox);
  const composeFiles = await findComposeFiles(sandbox, settings, inRoot);
  const [root, nested] = dotenvPaths({ ...sandbox, composeFiles });
  const chosen = envFilesFromShell(sandbox);
  // Compose reads the root's .env when it finds the files through it, and not when it is given them.
  const envFiles = chosen ?? (nested && inRoot.COMPOSE_FILE ? [nested, root] : undefined);
  const inFiles = nested && !chosen ? await readComposeSettings(sandbox, [nested, root]) : inRoot;
  const variables = { ...inFiles, ...callersEnvironment() };
  const profiles = settings.profiles ?? variables.COMPOSE_PROFILES?.match(/[^,\s]+/g) ?? [];
  return { ...sandbox, composeFiles, envFiles, profiles };
}

export async function resolveCompose(sandbox: Sandbox, { signal }: Operation): Promise<ResolvedCompose> {
  const [firstFile] = sandbox.composeFiles;
  if (!firstFile) throw noComposeFile(sandbox);
  const dotenv = readUsersEnvFiles([...dotenvPaths(sandbox), ...(sandbox.envFiles ?? [])]);

  const inAllProfiles = async <T>(
    read: (project: ComposeProject, options: Operation) => Promise<T>,
    current: Sandbox,
  ) => {
    const project = { ...composeProjectOf(current), files: current.composeFiles };
    try {
      return await read({ ...project, profiles: ['*'] }, { signal });
    } catch (error) {
      // A service that isn't started may lack its env_file, and must not stop the others.
      if (!hasCode(error, 'compose-failed')) throw error;
      return read(project, { signal });
    }
  };
  // Some files are valid only once interpolated. Their ports then count as literal, which isolates them as well.
  const asText = () => ({
    text: sandbox.composeFiles.map((file) => readText(file, 16)).join('\n'),
    services: {},
  });
  // Compose is slow to start. Nothing is approved for a new, trusted sandbox, so only its overlay must be exact.
  const isForOverlayOnly = sandbox.slot === 0 && !isUntrusted(sandbox.id);
  const isLiteral = isForOverlayOnly && !MAY_INTERPOLATE.test(asText().text);
  const reading = isLiteral ? asText() : inAllProfiles(readRawModel, sandbox).catch(asText);
  let rawServices: RawModel['services'] | undefined;

  const resolve = async (current: Sandbox): Promise<ResolvedCompose> => {
    const [resolved, raw] = await Promise.all([inAllProfiles(resolveModel, current), reading]);
    const originalPort = originalPortsIn(resolved, current);
    const model = withOriginalPorts(withOriginalNames(resolved, current), originalPort, current);
    // The raw model is read once, and the files may have been rewritten since.
    rawServices ??= withOriginalRawPorts(raw.services, originalPort);
    const requests = portRequests(model, rawServices, sandbox.path);
    const text = [raw.text, ...Object.values(dotenv)].join(' ');
    // A rewritten file has a number in place of a port's variable.
    const words = new Set([
      ...(text.match(/\w+/g) ?? []),
      ...requests.flatMap(({ hostVariable }) => hostVariable ?? []),
    ]);
    const passed = Object.values(model.services).flatMap(({ environment = {} }) => Object.keys(environment));
    const usedNames = new Set(
      [...words, ...Object.keys(dotenv), ...passed].filter((name) => !(name in current.variables)),
    );
    // The overlay replaces the host ports, whatever they are. An `env_file` may use any variable.
    const setsOnlyPorts = (name: string) =>
      !text.includes('"env_file"') && countUses(name, text) === countHostUses(name, raw.services);
    const affectsModel = (name: string) => words.has(name) && !(isForOverlayOnly && setsOnlyPorts(name));
    const differsFor = ({ variables }: Sandbox) =>
      Object.keys({ ...current.variables, ...variables }).some(
        (name) => current.variables[name] !== variables[name] && affectsModel(name),
      );
    return { model, text: raw.text, requests, usedNames, words, differsFor, again: resolve };
  };
  return resolve(sandbox);
}

function countUses(variable: string, text: string): number {
  return text.split(/\W+/).filter((word) => word === variable).length;
}
