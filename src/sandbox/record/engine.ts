import { pingEngine } from '../../docker/api.ts';
import { currentEndpoint } from '../../docker/engine.ts';
import type { Operation } from '../../system/operation.ts';
import type { Sandbox } from './sandbox.ts';
import { saveRecord } from './store.ts';

/** Ties a sandbox to the engine that the shell selects, the first time that it uses one. Call it under the sandbox's lock. */
export async function withEngineChosen(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  if (Object.keys(sandbox.engine ?? {}).length > 0) return sandbox;
  // An engine that doesn't answer holds nothing of ours, and `destroy` must not wait for it.
  const endpoint = currentEndpoint();
  await pingEngine(endpoint.engine, operation);
  return saveRecord({ ...sandbox, ...endpoint });
}
