import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { stripVTControlCharacters } from 'node:util';

import { resumeInBackground } from '../orchestrator/background.ts';
import { type Answer, isFinished } from '../orchestrator/record/run.ts';

import { answerRun } from '../orchestrator/resume.ts';
import { listRuns } from '../orchestrator/status.ts';
import { pauseRun } from '../orchestrator/steer.ts';
import { findSandbox } from '../sandbox/find.ts';
import { type LogLine, streamLogs } from '../sandbox/logs.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import type { Command } from '../system/process.ts';
import { isObject } from '../system/state-file.ts';
import { badRequest, begin, noSuchPage, readObject, send } from './http.ts';
import type { RunView } from './protocol.ts';
import type { SandboxBoard } from './sandboxes.ts';

export type Api = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

interface Call {
  /** The `:id` part of the path. */
  id: string;
  query: URLSearchParams;
  request: IncomingMessage;
  response: ServerResponse;
}

/** A route's result is sent as JSON, unless the route has written the response itself. */
export function createApi(board: SandboxBoard, ktrdr: Command): Api {
  const sandbox = (id: string) => findSandbox({ name: id, cwd: '/' });
  const routes: Record<string, (call: Call) => unknown> = {
    'GET sandboxes': () => board.list(),
    'POST sandboxes/:id/up': async ({ id }) => board.start('up', await sandbox(id)),
    'POST sandboxes/:id/down': async ({ id }) => board.start('down', await sandbox(id)),
    'POST sandboxes/:id/dismiss': ({ id }) => board.dismiss(id),
    'GET sandboxes/:id/logs': async ({ id, query, response }) =>
      sendLogs(await sandbox(id), query.getAll('service'), response),
    'GET runs': runViews,
    'POST runs/:id/answer': (call) => answer(call, ktrdr),
    'POST runs/:id/resume': ({ id }) => resumeInBackground(id, ktrdr),
    'POST runs/:id/pause': ({ id }) => pauseRun({ run: id }),
  };

  return async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'http://localhost');
    const [, kind, id, verb] = /^\/api\/(\w+)(?:\/([\w-]+)\/(\w+))?$/.exec(pathname) ?? [];
    const route = routes[`${request.method} ${kind}${id ? `/:id/${verb}` : ''}`];
    if (!route) throw noSuchPage();
    const result = await route({ id: id ?? '', query, request, response });
    if (!response.headersSent) send(response, 200, 'application/json', JSON.stringify(result ?? {}));
  };
}

function runViews(): RunView[] {
  return listRuns().map((run) => ({
    ...run,
    inBackground: run.status === 'running',
  }));
}

/** The answer is saved first, so it is kept even if the run then fails to resume. */
async function answer({ id, request }: Call, ktrdr: Command): Promise<void> {
  const { answer: given, escalationId } = await readObject(request);
  if (!isObject(given) || (escalationId !== undefined && typeof escalationId !== 'string')) {
    throw badRequest('"answer" must be an object, and "escalationId" text');
  }
  const run = await answerRun(id, given as Answer, { escalationId });
  if (!isFinished(run) && run.status !== 'running') await resumeInBackground(id, ktrdr);
}

const TAIL_LINES = 300;
const MAX_LINE_CHARS = 10_000;

/** Follows the logs, one JSON object a line, until the page disconnects or the containers end. */
async function sendLogs(sandbox: Sandbox, services: string[], response: ServerResponse): Promise<void> {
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
