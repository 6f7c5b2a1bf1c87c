import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { allEnded, notice, type Operation } from '../../system/operation.ts';
import { scaleToZero } from '../cluster/workload.ts';
import { nameOf } from '../on-host/location.ts';
import { findHost, isCluster, saveHost } from '../record/host.ts';
import { allMirrors, type Mirror, workerOf } from '../record/mirror.ts';
import { call } from '../session/call.ts';
import { fetchWork } from '../transfer/fetch.ts';

/** Brings the host's work home. Then it stops the sandboxes of an ssh host, or a cluster's pods. All data stays. */
export async function stopHost(name: string, operation: Operation = {}): Promise<void> {
  const host = findHost(name);
  const fetch = (mirror: Mirror) =>
    fetchWork(mirror, operation).catch((error: unknown) => {
      // A broken pod must not keep the others running.
      if (!isCluster(host) || !hasCode(error, 'host-unreachable')) throw error;
      const message = `${messageOf(error)}. Any work that hasn't come home stays on its volume`;
      notice(operation, { code: 'host-unreachable', subject: name, message });
      return [];
    });
  const mirrors = (await allEnded(allMirrors([host]).map(fetch))).flat();
  const running = mirrors.flatMap(({ runs }) => runs).find(({ status }) => status === 'running');
  if (running) {
    const hint = `Wait for it, or first run 'ktrdr orchestrator pause ${running.id}'.`;
    throw new KtrdrError('run-active', `Run ${running.id} is running on ${name}`, { hint });
  }
  if (isCluster(host)) {
    await scaleToZero(host, operation);
    saveHost({ ...host, stopped: true });
  } else for (const mirror of mirrors) await call(workerOf(mirror), 'down', nameOf(mirror), operation);
}
