// The page's calls to the dashboard's API, and the hooks that keep their results.

import { useEffect, useRef, useState } from 'preact/hooks';
import type { LogLine, Problem } from '../protocol.ts';

const TOKEN_KEY = 'ktrdr-token';
const POLL_MS = 1500;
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
  history.replaceState(null, '', '/');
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

async function call(path: string, init?: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(`/api/${path}`, { ...init, headers });
  if (!response.ok) throw new ApiError(((await response.json()) as { error: Problem }).error);
  return response;
}

interface Polled<T> {
  /** The last successful response, kept while requests fail. */
  data?: T;
  problem?: Problem;
  refresh: () => Promise<void>;
}

export function usePolled<T>(path: string): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, 'refresh'>>({});
  const [refresh] = useState(() => {
    let timer: number | undefined;
    let latest = 0;
    return async function poll() {
      clearTimeout(timer);
      const requestId = ++latest;
      const json = call(path).then((response) => response.json() as Promise<T>);
      const outcome = await json.then(
        (data) => ({ data, problem: undefined }),
        (error: unknown) => ({ problem: problemOf(error) }),
      );
      if (requestId !== latest) return;
      setState((before) => ({ ...before, ...outcome }));
      timer = window.setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
    };
  });
  useEffect(() => {
    document.addEventListener('visibilitychange', refresh);
    void refresh();
  }, [refresh]);
  return { ...state, refresh };
}

interface Actions {
  /** Whether a request is in flight. Further ones are ignored meanwhile, so a double click acts once. */
  busy: boolean;
  problem?: Problem;
  send: (verb: string, body?: object) => Promise<void>;
  dismiss: () => void;
}

/** Posts to `PATH/VERB`, and then calls `refresh`. */
export function useActions(path: string, refresh: () => Promise<void>): Actions {
  const [state, setState] = useState<{ busy: boolean; problem?: Problem }>({ busy: false });
  const sending = useRef(false);
  const send = async (verb: string, body: object = {}) => {
    if (sending.current) return;
    sending.current = true;
    setState({ busy: true });
    const problem = await call(`${path}/${verb}`, { method: 'POST', body: JSON.stringify(body) }).then(
      () => undefined,
      problemOf,
    );
    await refresh();
    sending.current = false;
    setState({ busy: false, problem });
  };
  return { ...state, send, dismiss: () => setState({ busy: sending.current }) };
}
