// The API's routes for runs.
import type { LoggedEvent } from '../orchestrator/logs.ts';
import { type Answer, isFinished } from '../orchestrator/record/run.ts';
import { listRuns } from '../orchestrator/status.ts';
import {
  answerRun,
  pauseRun,
  readRunEvents,
  redoTask,
  resumeRun,
  runDetails,
  runDiff,
  runPatch,
  stopRun,
  tellRun,
} from '../remote/runs.ts';
import { hasCode, problemOf } from '../system/errors.ts';
import { inWords } from '../system/operation.ts';
import { isObject } from '../system/state-file.ts';
import { badRequest, type Call, type Routes, readable, readObject, textIn } from './http.ts';
import type { Accepted, Patch, Problem, RunSummary, TranscriptLine, TranscriptPage } from './protocol.ts';
import type { RemoteWatch } from './remote-watch.ts';

const MAX_PATCH_CHARS = 1_000_000;

type Body = Record<string, unknown>;

export function runRoutes(remote: RemoteWatch): Routes {
  const steering =
    (steer: (run: string, body: Body) => Promise<RunSummary & { resumeProblem?: Problem }>) =>
    async ({ id, request }: Call): Promise<Accepted> => {
      const { host, resumeProblem } = await steer(id, await readObject(request));
      // The page lists the runs next, and must see the effect.
      if (host !== null) await remote.refresh();
      return { problem: resumeProblem };
    };
  return {
    'GET runs': () => [...listRuns(), ...remote.read().runs],
    'GET runs/:id': ({ id }) => runDetails({ run: id }),
    'GET runs/:id/diff': ({ id, query }) => runDiff({ run: id, task: query.get('task') ?? undefined }),
    'GET runs/:id/patch': patch,
    'GET runs/:id/transcript': transcript,
    'POST runs/:id/answer': steering(answer),
    'POST runs/:id/resume': steering((run) => resumeRun({ run, detach: true })),
    'POST runs/:id/pause': steering((run) => pauseRun({ run })),
    'POST runs/:id/stop': steering((run) => stopRun({ run })),
    'POST runs/:id/tell': steering((run, body) => tellRun({ run, text: textIn(body, 'text') })),
    'POST runs/:id/redo': steering((run, body) =>
      redoTask({ run, task: textIn(body, 'task'), advice: textIn(body, 'advice'), detach: true }),
    ),
  };
}

/** The answer is saved first, so it is kept even if the run then fails to resume. */
async function answer(run: string, body: Body): Promise<RunSummary & { resumeProblem?: Problem }> {
  if (!isObject(body.answer)) throw badRequest('"answer" must be an object');
  const answered = await answerRun(run, body.answer as Answer, {
    escalationId: textIn(body, 'escalationId'),
  });
  if (isFinished(answered)) return answered;
  return resumeRun({ run, detach: true }).catch((error: unknown) => ({
    ...answered,
    // A run that is busy with other tasks has taken the answer itself.
    resumeProblem: hasCode(error, 'run-active') ? undefined : problemOf(error),
  }));
}

function patch({ id, query }: Call): Promise<Patch> {
  const [from, to] = [query.get('from') ?? '', query.get('to') ?? ''];
  return runPatch({ run: id, from, to, paths: query.getAll('path'), maxChars: MAX_PATCH_CHARS });
}

async function transcript({ id, query }: Call): Promise<TranscriptPage> {
  const from = Number(query.get('from'));
  if (!Number.isSafeInteger(from)) throw badRequest('"from" must be a whole number');
  const { events, next } = await readRunEvents({ run: id, from });
  const lines = events.map((event): TranscriptLine => {
    const line = inTranscript(event);
    return {
      at: event.at,
      task: 'task' in event ? event.task : undefined,
      ...line,
      text: readable(line.text),
    };
  });
  return { lines, next };
}

function inTranscript(event: LoggedEvent): Pick<TranscriptLine, 'kind' | 'tool' | 'text'> {
  switch (event.type) {
    case 'agent-text':
      return { kind: 'agent', text: event.text };
    case 'agent-tool':
      return { kind: 'tool', tool: event.tool, text: event.detail };
    case 'run-started':
      return { kind: 'step', text: 'Run started' };
    case 'run-stopped':
      return {
        kind: 'step',
        text: `Run ${event.paused ? 'paused' : event.status}${event.error ? `: ${event.error}` : ''}`,
      };
    case 'output':
    case 'service':
      return { kind: 'output', text: inWords(event) };
    default:
      return { kind: event.type === 'notice' ? 'notice' : 'step', text: inWords(event) };
  }
}
