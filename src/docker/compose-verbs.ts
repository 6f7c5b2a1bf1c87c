// The Compose commands that need only a project's labels.
import { stripVTControlCharacters } from 'node:util';
import { forwardOutput, type Operation } from '../system/operation.ts';
import { type ComposeProject, compose } from './compose.ts';

export interface LogLine {
  /** The container, as Compose shortens it: `api-1`. */
  source: string;
  text: string;
}

interface LogRequest {
  services: readonly string[];
  follow?: boolean;
  tail?: number;
  signal?: AbortSignal;
  onLine: (line: LogLine) => void;
}

export async function composeLogs(project: ComposeProject, request: LogRequest): Promise<void> {
  const { services, follow, tail = 'all', signal } = request;
  const args = ['logs', '--no-color', `--tail=${tail}`, ...(follow ? ['--follow'] : []), '--', ...services];
  const onLine = (line: string) => {
    const [, source = '', text = line] = /^(\S+) +\| ?(.*)/s.exec(line) ?? [];
    // Compose 2.26 starts a followed line with an escape sequence that clears it.
    request.onLine({ source: stripVTControlCharacters(source), text });
  };
  await compose(project, args, { signal, onLine });
}

export async function composeStop(project: ComposeProject, { signal }: Operation): Promise<void> {
  await compose(project, ['stop'], { signal });
}

/** Stops and removes the containers, and then the networks. Volumes stay. */
export async function composeDown(project: ComposeProject, operation: Operation): Promise<void> {
  const options = { signal: operation.signal, onLine: forwardOutput(operation) };
  await compose(project, ['down', '--remove-orphans'], options);
}
