import { vi } from 'vitest';

/** Repeats `check` until it stops throwing, and returns its result. After the time-out, its last error is thrown. */
export function eventually<T>(check: () => T | Promise<T>, timeoutMs = 120_000): Promise<T> {
  return vi.waitFor(check, { timeout: timeoutMs, interval: 100 });
}

/** The body of a page. Any status but 2xx throws. */
export async function httpText(url: string, init?: RequestInit): Promise<string> {
  const response = await fetch(url, { signal: AbortSignal.timeout(15_000), ...init });
  const body = await response.text();
  if (!response.ok) throw new Error(`${url} returned ${response.status}: ${body}`);
  return body;
}
