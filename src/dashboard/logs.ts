import type { ServerResponse } from 'node:http';
import { stripVTControlCharacters } from 'node:util';
import { type LogLine, streamLogs } from '../sandbox/logs.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { plural } from '../system/text.ts';
import { begin } from './http.ts';

const TAIL_LINES = 300;
const MAX_LINE_CHARS = 10_000;
const MAX_UNSENT_BYTES = 1024 * 1024;

/** Follows the logs, one JSON object a line, until the page hangs up or the containers end. */
export async function sendLogs(
  sandbox: Sandbox,
  services: string[],
  response: ServerResponse,
): Promise<void> {
  if (response.closed) return;
  const hungUp = new AbortController();
  response.once('close', () => hungUp.abort());
  // The headers wait for the first line, so that an early failure can still be told as one.
  const started = () => (response.headersSent ? response : begin(response, 200, 'application/x-ndjson'));
  const write = (line: LogLine) => started().write(`${JSON.stringify(line)}\n`);

  let dropped = 0;
  response.on('drain', () => {
    if (dropped > 0) write({ source: '', text: `[${plural(dropped, 'line')} came too fast to show]` });
    dropped = 0;
  });
  const onLine = ({ source, text }: LogLine) => {
    // A service that prints faster than the page reads must not fill our memory.
    if (response.writableLength > MAX_UNSENT_BYTES) dropped++;
    else write({ source, text: readable(text) });
  };
  await streamLogs(sandbox, { services, follow: true, tail: TAIL_LINES, signal: hungUp.signal, onLine });
  started().end();
}

function readable(text: string): string {
  return stripVTControlCharacters(text.length > MAX_LINE_CHARS ? `${text.slice(0, MAX_LINE_CHARS)}…` : text);
}
