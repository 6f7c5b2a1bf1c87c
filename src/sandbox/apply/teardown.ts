// `down` and `destroy` go by labels, but Compose runs `pre_stop` hooks and a provider's `down` only from a file.
// The sandbox's own files may be gone, broken or unreviewed by then, so each start leaves a small one for that.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { compose } from '../../docker/compose.ts';
import { activeServices, type ComposeService } from '../../docker/model.ts';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { readText, writeAtomic } from '../../system/files.ts';
import { forwardOutput, type Operation } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { dotenvPaths } from '../files/env-file.ts';
import { resolvedProjectOf } from '../record/environment.ts';
import { hasFolder, type Sandbox, statePath } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import type { ApprovedStack } from '../trust/approval.ts';

type Services = Record<string, Omit<ComposeService, 'depends_on'> & { depends_on?: string[] }>;

/** Call it before Compose starts anything. A provider that has left the files stays, as its resources do. */
export function recordTeardown({ sandbox, model }: ApprovedStack): void {
  const { folder, file, dotenv } = pathsOf(sandbox);
  const earlier = Object.entries(readServices(file)).filter(([, { provider }]) => provider);
  const services: Services = Object.fromEntries(earlier.map(([name, { provider }]) => [name, { provider }]));
  const active = activeServices(model, sandbox.profiles);
  for (const name of active) {
    const { provider, pre_stop, depends_on = {} } = model.services[name] ?? {};
    const dependencies = Object.keys(depends_on).filter((other) => active.includes(other));
    services[name] = { ...(provider ? { provider } : { image: 'none', pre_stop }), depends_on: dependencies };
  }
  if (!Object.values(services).some(({ provider, pre_stop }) => provider ?? pre_stop)) {
    rmSync(folder, { recursive: true, force: true });
    return;
  }
  // A provider gets the variables of the env files, and may choose its account by them.
  const envFiles = sandbox.envFiles ?? dotenvPaths(sandbox).slice(-1);
  const hasProvider = Object.values(services).some(({ provider }) => provider);
  writeAtomic(dotenv, hasProvider ? envFiles.map((path) => readText(path) ?? '').join('\n') : '');
  writeAtomic(file, JSON.stringify({ services }).split('$').join('$$'));
}

/** Runs what the last start recorded, which also removes the containers. Most stacks have nothing. */
export async function runTeardown(sandbox: Sandbox, operation: Operation): Promise<void> {
  const { folder, file, dotenv } = pathsOf(sandbox);
  if (!existsSync(file)) return;
  // A provider runs on the host, where a relative path must not lead to unreviewed files.
  const place = hasFolder(sandbox) && !isUntrusted(sandbox.id) ? sandbox.path : folder;
  const project = { ...resolvedProjectOf(sandbox), files: [file], envFiles: [dotenv], folder: place };
  try {
    await compose(project, ['down'], { signal: operation.signal, onLine: forwardOutput(operation) });
  } catch (cause) {
    if (!hasCode(cause, 'compose-failed')) throw cause;
    const hint = `Fix that, then repeat the command. To go on without them: rm -r ${shellWord(folder)}`;
    const message = `A pre_stop hook or a provider failed. ${messageOf(cause)}`;
    throw new KtrdrError('hook-failed', message, { hint, cause });
  }
  rmSync(folder, { recursive: true });
}

function readServices(file: string): Services {
  const text = readText(file)?.replaceAll('$$', '$');
  return text ? (JSON.parse(text) as { services: Services }).services : {};
}

function pathsOf({ id }: Sandbox): Record<'folder' | 'file' | 'dotenv', string> {
  const folder = statePath(id, 'teardown');
  return { folder, file: join(folder, 'compose.json'), dotenv: join(folder, 'variables.env') };
}
