import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { stripVTControlCharacters } from 'node:util';
import { type LogLine, streamLogs } from '../sandbox/logs.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { begin } from './http.ts';

const TAIL_LINES = 300;
const MAX_LINE_CHARS = 10_000;

/** Follows the logs, one JSON object a line, until the page disconnects or the containers end. */
export async function sendLogs(
  sandbox: Sandbox,
  services: string[],
  response: ServerResponse,
): Promise<void> {
  if (response.closed) return;
  const disconnected = new AbortController();
  response.once('close', () => disconnected.abort());
  // The headers wait for the first line, so that an early failure can still get an error status.
  const started = () => (response.headersSent ? response : begin(response, 200, 'application/x-ndjson'));
  const { signal } = disconnected;
  let drained: Promise<unknown> | undefined;
  const onLine = ({ source, text }: LogLine) => {
    // A service that prints faster than the page reads must not fill our memory.
    if (!started().write(`${JSON.stringify({ source, text: readable(text) })}\n`))
      drained ??= once(response, 'drain', { signal }).then(() => (drained = undefined));
    return drained;
  };
  await streamLogs(sandbox, { services, follow: true, tail: TAIL_LINES, signal, onLine });
  started().end();
}

function readable(text: string): string {
  return stripVTControlCharacters(text.length > MAX_LINE_CHARS ? `${text.slice(0, MAX_LINE_CHARS)}…` : text);
}
