import type { LogLine, Problem } from '../protocol.ts';

const TOKEN_KEY = 'ktrdr-token';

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

export async function get<T>(path: string): Promise<T> {
  return (await (await call(path)).json()) as T;
}

export async function post(path: string, body: object = {}): Promise<void> {
  await call(path, { method: 'POST', body: JSON.stringify(body) });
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
