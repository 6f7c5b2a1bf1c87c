// The sandboxes and runs on all hosts. Looking also brings their work home.
import type { RunSummary } from '../orchestrator/record/summary.ts';
import type { SandboxStatus } from '../sandbox/status.ts';
import { explain, type KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { allMirrors, type Mirror } from './record/mirror.ts';
import { GLANCE_SECONDS } from './session/call.ts';
import { asUnreachable } from './status.ts';
import { fetchWork } from './transfer/fetch.ts';

export interface RemoteWork {
  /** One whose host doesn't answer has the status `unreachable`. */
  sandboxes: SandboxStatus[];
  /** Newest first. One whose host doesn't answer is as it was last seen, and has a `problem`. */
  runs: RunSummary[];
}

export async function listRemoteWork(operation: Operation = {}): Promise<RemoteWork> {
  const seen = await refreshAll(allMirrors(), operation);
  const sandboxes = seen.flatMap(({ mirror, error }) =>
    mirror.sandboxes.map((sandbox) => (error ? asUnreachable(sandbox, error) : sandbox)),
  );
  const runs = seen.flatMap(({ mirror }) => mirror.runs);
  return { sandboxes, runs: runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt)) };
}

/** Asks all at once. A mirror that can't be asked keeps its record and has a notice, and its runs have a `problem`. */
export function refreshAll(
  mirrors: Mirror[],
  { signal, onEvent }: Operation,
): Promise<{ mirror: Mirror; error?: KtrdrError }[]> {
  const refresh = async (mirror: Mirror) => {
    try {
      return { mirror: await fetchWork(mirror, { signal, onEvent, answerSeconds: GLANCE_SECONDS }) };
    } catch (thrown) {
      signal?.throwIfAborted();
      const error = explain(thrown);
      notice(
        { onEvent },
        { code: error.code, subject: mirror.host, message: error.message, hint: error.hint },
      );
      const runs = mirror.runs.map((run) => ({ ...run, problem: error.message }));
      return { mirror: { ...mirror, runs }, error };
    }
  };
  return Promise.all(mirrors.map(refresh));
}
