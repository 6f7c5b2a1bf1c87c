// The page's calls to the dashboard's API, and the hooks that keep their results.

import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Accepted, LogLine, Problem } from '../protocol.ts';

const TOKEN_KEY = 'ktrdr-token';
export const POLL_MS = 1500;
const SLOW_MS = 3000;
// A hidden tab still polls, to keep the count in its title current.
const HIDDEN_POLL_MS = 15_000;

class ApiError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

/** Moves the token from the address bar to `localStorage`, which, unlike a cookie, other ports can't read. */
export function storeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  localStorage.setItem(TOKEN_KEY, encodeURIComponent(token));
  history.replaceState(null, '', location.pathname + location.search);
}

/** Calls `onLines` with each batch of log lines. Uses `fetch`, as `EventSource` can't send the token in a header. */
export async function follow(
  path: string,
  signal: AbortSignal,
  onLines: (lines: LogLine[]) => void,
): Promise<void> {
  const reader = (await call(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
    const lines = (unfinished + part.value).split('\n');
    unfinished = lines.pop() ?? '';
    onLines(lines.map((line) => JSON.parse(line) as LogLine));
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof ApiError) return error.problem;
  const hint = "If it was closed, run 'ktrdr dashboard' again, and open the URL that it prints.";
  return { message: 'The dashboard is not answering', hint };
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await call(path, { signal })).json() as Promise<T>;
}

async function call(path: string, init?: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(`/api/${path}`, { ...init, headers });
  if (!response.ok) throw new ApiError(((await response.json()) as { error: Problem }).error);
  return response;
}

interface Fetched<T> {
  /** The last successful response, kept while requests fail. */
  data?: T;
  problem?: Problem;
}

function outcomeOf<T>(response: Promise<T>): Promise<Fetched<T>> {
  return response.then(
    (data) => ({ data, problem: undefined }),
    (error: unknown) => ({ problem: problemOf(error) }),
  );
}

/** Fetches once, and again whenever `path` or `version` changes. */
export function useFetched<T>(path: string, version = ''): Fetched<T> {
  const [state, setState] = useState<Fetched<T>>({});
  useEffect(() => {
    const outdated = new AbortController();
    void outcomeOf(get<T>(path, outdated.signal)).then((outcome) => {
      if (!outdated.signal.aborted) setState((before) => ({ ...before, ...outcome }));
    });
    return () => outdated.abort();
  }, [path, version]);
  return state;
}

export interface Polled<T> extends Fetched<T> {
  /** Whether the current request is taking long, or else the last one did. */
  isSlow: boolean;
  refresh: () => Promise<void>;
}

/** `path` must not change. */
export function usePolled<T>(path: string): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, 'refresh'>>({ isSlow: false });
  const [poller] = useState(() => {
    let timer: number | undefined;
    let latest = 0;
    let isStopped = false;
    const refresh = async () => {
      clearTimeout(timer);
      // An action that ends after the person has left the page must not start the polling again.
      if (isStopped) return;
      const requestId = ++latest;
      let isSlow = false;
      timer = window.setTimeout(() => {
        isSlow = true;
        setState((before) => ({ ...before, isSlow }));
      }, SLOW_MS);
      const outcome = await outcomeOf(get<T>(path));
      if (requestId !== latest) return;
      clearTimeout(timer);
      setState((before) => ({ ...before, ...outcome, isSlow }));
      timer = window.setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
    };
    return { refresh, stop: () => (isStopped = true) };
  });
  useEffect(() => {
    document.addEventListener('visibilitychange', poller.refresh);
    void poller.refresh();
    return () => {
      document.removeEventListener('visibilitychange', poller.refresh);
      poller.stop();
    };
  }, []);
  return { ...state, refresh: poller.refresh };
}

export interface Actions {
  /** Whether a request is in flight. Further ones are ignored meanwhile. */
  busy: boolean;
  problem?: Problem;
  /** `onAccepted` is called if the server took the request, even if it then reported a problem. */
  send: (verb: string, body?: object, onAccepted?: () => unknown) => Promise<void>;
  dismiss: () => void;
}

/** Posts to `PATH/VERB`, and then calls `refresh`. A problem is dropped when `subjectState` next changes. */
export function useActions(path: string, subjectState: string, refresh: () => Promise<void>): Actions {
  const [{ busy, problem }, setState] = useState<{ busy: boolean; problem?: Problem }>({ busy: false });
  const sending = useRef(false);
  const dismiss = () => setState({ busy: sending.current });
  const stateAtProblem = useMemo(() => subjectState, [problem]);
  useEffect(() => {
    if (problem && subjectState !== stateAtProblem) dismiss();
  }, [subjectState]);

  const send: Actions['send'] = async (verb, body = {}, onAccepted) => {
    if (sending.current) return;
    sending.current = true;
    setState({ busy: true });
    const response = call(`${path}/${verb}`, { method: 'POST', body: JSON.stringify(body) });
    const outcome = await outcomeOf(response.then((accepted) => accepted.json() as Promise<Accepted>));
    if (outcome.data) onAccepted?.();
    await refresh();
    sending.current = false;
    setState({ busy: false, problem: outcome.problem ?? outcome.data?.problem });
  };
  return { busy, problem, send, dismiss };
}
