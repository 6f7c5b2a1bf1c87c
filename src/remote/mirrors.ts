// Choosing the mirror that new work goes to, and working with one that exists.
import { existsSync } from 'node:fs';
import { KINDS } from '../agent/kinds/kinds.ts';
import { committedText } from '../git/repository.ts';
import { untrustedMainCheckout } from '../sandbox/trust/baseline.ts';
import { type Project, projectOf } from '../sandbox/worktree/identity.ts';
import { explain, hasCode, KtrdrError } from '../system/errors.ts';
import { uniqueSuffix } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import type { Operation } from '../system/operation.ts';
import type { Worker } from './record/host.ts';
import { allMirrors, type Mirror, updateMirror } from './record/mirror.ts';
import { fetchWork } from './transfer/fetch.ts';
import { type Shipment, sendProject } from './transfer/send.ts';

/** The project's mirror on a worker. A new one is only a record until the project is sent. */
export async function mirrorOn(
  worker: Worker,
  project: Project,
  trusted: boolean,
  operation: Operation,
): Promise<Mirror> {
  await assertCanTravel(project);
  const { commonDir, mainPath } = project.repository;
  const place = { host: worker.host.name, worker: worker.index, commonDir, trusted };
  return withLock('new-mirror', operation, () => {
    const existing = allMirrors([worker.host]).find(
      (mirror) =>
        mirror.worker === worker.index && mirror.commonDir === commonDir && mirror.trusted === trusted,
    );
    if (existing) return existing;
    const empty = { agreed: {}, granted: [], stems: [], plans: {}, ignored: [], sandboxes: [], runs: [] };
    const mirror = { key: uniqueSuffix(), ...place, mainPath, project: project.name, ...empty };
    return updateMirror(mirror, operation, () => mirror);
  });
}

async function assertCanTravel({ repository }: Project): Promise<void> {
  const main = untrustedMainCheckout(repository);
  if (main) {
    const hint = `Review its files, and then: ktrdr sandbox trust --sandbox ${main.name}`;
    throw new KtrdrError(
      'not-for-hosts',
      'The main checkout is an untrusted sandbox, and a host would trust it',
      { hint },
    );
  }
  // The host would have pointers or ciphertext for those files, and would commit new ones as they are.
  const attributes = (await committedText({ gitDir: repository.commonDir }, '.gitattributes')) ?? '';
  const filter = /^[^#\n]*\sfilter=(lfs|git-crypt)\b/m.exec(attributes)?.[1];
  if (filter) {
    const message = `This repository keeps files with ${filter === 'lfs' ? 'Git LFS' : filter}, and those can't be sent to a host`;
    throw new KtrdrError('not-for-hosts', message, {
      hint: 'Leave out --host, or clone it there and run ktrdr over ssh.',
    });
  }
}

/** Sends the project's latest commits, settings and plans. Does nothing once the project has been deleted here. */
export async function updateProject(mirror: Mirror, shipment: Shipment, operation: Operation): Promise<void> {
  const { commonDir, mainPath } = mirror;
  if (!existsSync(commonDir)) return;
  const project = await projectOf({ gitDir: commonDir, commonDir, path: mainPath, mainPath });
  await sendProject(mirror, project, shipment, operation);
}

/** Brings the mirror's work home after `work`, also after a failure or Ctrl-C. */
export async function bringingHome<T>(
  mirror: Mirror,
  { onEvent }: Operation,
  work: () => Promise<T>,
): Promise<T> {
  const result = await work().catch(async (error: unknown) => {
    if (!hasCode(error, 'connection-lost', 'host-unreachable'))
      await fetchWork(mirror, { onEvent }).catch(() => {});
    throw error;
  });
  await fetchWork(mirror, { onEvent }).catch((cause: unknown) => {
    const { code, message } = explain(cause);
    throw new KtrdrError(code, `The command has run, but its commits haven't come home. ${message}`, {
      hint: "There is no need to repeat it: 'ktrdr ls' fetches them.",
      cause,
    });
  });
  return result;
}

/** Settings of the agents and their models that aren't a credential or an address. */
const AGENT_VARIABLE =
  /^(ANTHROPIC_(\w*MODEL\w*|CUSTOM_HEADERS)|CLAUDE_CODE_\w+|GEMINI_MODEL|KTRDR_AGENT_MEMORY)$/;

/** This process's credentials for the models, for a call that starts an agent. */
export function modelVariables(): Record<string, string> {
  const apis = Object.values(KINDS).flatMap((kind) => kind.apis);
  const names = apis.flatMap((api) => [api.baseUrlVariable, ...api.credentialVariables]);
  const isWanted = (name: string) => names.includes(name) || AGENT_VARIABLE.test(name);
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (value && isWanted(name) ? [[name, value]] : [])),
  );
}
