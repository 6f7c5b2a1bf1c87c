import { composeLogs, type LogLine } from '../docker/compose-verbs.ts';
import { listServiceContainers } from '../docker/containers.ts';
import { notice, type Operation } from '../system/operation.ts';
import { labelledProjectOf } from './record/environment.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { unknownService } from './stack/services.ts';

export type { LogLine };

export interface LogOptions extends Operation {
  /** Default: all. */
  services?: readonly string[];
  /** Goes on until the signal aborts, or the containers end. */
  follow?: boolean;
  /** How many of each container's last lines to start with. Default: all. */
  tail?: number;
  onLine: (line: LogLine) => void;
}

export async function streamLogs(sandbox: Sandbox, options: LogOptions): Promise<void> {
  const { services = [] } = options;
  const present = new Set(
    (await listServiceContainers(engineOf(sandbox), sandbox.id, options)).map(({ service }) => service),
  );
  const unknown = services.find(
    (service) => !present.has(service) && !sandbox.services.some(({ name }) => name === service),
  );
  if (unknown !== undefined) throw unknownService(sandbox, unknown);
  const shown = [...present].filter((service) => services.length === 0 || services.includes(service));
  if (shown.length === 0)
    return notice(options, {
      code: 'no-containers',
      subject: sandbox.name,
      message: 'There are no containers, so no logs',
      hint: "Start them with 'ktrdr sandbox up'.",
    });

  await composeLogs(labelledProjectOf(sandbox), { ...options, services: shown });
}
