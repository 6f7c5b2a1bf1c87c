import { compose } from '../docker/compose.ts';
import { listServiceContainers } from '../docker/containers.ts';
import { notice, type Operation } from '../system/operation.ts';
import { labelledProjectOf } from './environment.ts';
import { engineOf, type Sandbox } from './sandbox.ts';
import { unknownService } from './service-errors.ts';

export interface LogLine {
  /** The container, as Compose shortens it: `api-1`. */
  source: string;
  text: string;
}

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
  const { services = [], follow, tail = 'all', signal } = options;
  const present = new Set(
    (await listServiceContainers(engineOf(sandbox), sandbox.id, options)).map(({ service }) => service),
  );
  const unknown = services.find(
    (service) => !present.has(service) && !sandbox.services.some(({ name }) => name === service),
  );
  if (unknown !== undefined) throw unknownService(sandbox, unknown);
  const shown = [...present].filter((service) => services.length === 0 || services.includes(service));
  if (shown.length === 0)
    return notice(options, 'There are no containers, so no logs', "Start them with 'ktrdr sandbox up'.");

  const args = ['logs', '--no-color', `--tail=${tail}`, ...(follow ? ['--follow'] : []), '--', ...shown];
  const onLine = (line: string) => {
    const [, source = '', text = line] = /^(\S+) +\| ?(.*)/s.exec(line) ?? [];
    options.onLine({ source, text });
  };
  await compose(labelledProjectOf(sandbox), args, { signal, onLine });
}
