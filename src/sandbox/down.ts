import { composeDown } from '../docker/compose-verbs.ts';
import { type Operation, step } from '../system/operation.ts';
import { belongingsOf, removeVolumes } from './belongings.ts';
import { labelledProjectOf } from './environment.ts';
import type { Sandbox } from './sandbox.ts';
import { rememberMounts } from './snapshots/survey.ts';
import { forgetRebuild } from './snapshots/unfinished.ts';
import { withSandbox } from './state/lock.ts';
import { saveRecord } from './state/records.ts';

export interface DownOptions extends Operation {
  /** Also removes the sandbox's own volumes, and so its data. */
  volumes?: boolean;
}

/** Stops the stack gracefully, and removes its containers and networks. It reads no Compose file. */
export function down(sandbox: Sandbox, options: DownOptions = {}): Promise<Sandbox> {
  return withSandbox(sandbox, options, async (current) => {
    step(options, `Stopping instance: ${current.name}`);
    const belongings = await belongingsOf(current, options);
    const stopped = saveRecord({ ...current, anonymousVolumes: belongings.anonymousVolumes });
    if (belongings.containers.length + belongings.networks.length > 0) {
      await rememberMounts(stopped, options);
      await composeDown(labelledProjectOf(stopped), options);
    }
    if (!options.volumes) return stopped;
    await removeVolumes(stopped, belongings, options);
    forgetRebuild(stopped);
    return saveRecord({ ...stopped, anonymousVolumes: [] });
  });
}
