import type { IncomingMessage, ServerResponse } from 'node:http';
import { stripVTControlCharacters } from 'node:util';
import { explain, KtrdrError, problemOf } from '../system/errors.ts';
import { parseObject } from '../system/state-file.ts';

/** By method and path. A route's result is sent as JSON, unless the route has written the response itself. */
export type Routes = Record<string, (call: Call) => unknown>;

export interface Call {
  /** The `:id` part of the path. */
  id: string;
  query: URLSearchParams;
  request: IncomingMessage;
  response: ServerResponse;
}

const MAX_BODY_KIB = 256;
const MAX_LINE_CHARS = 10_000;

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses to parse any string as HTML.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

const STATUSES: Record<string, number> = {
  'bad-request': 400,
  unauthorised: 401,
  forbidden: 403,
  unexpected: 500,
  'no-answer': 502,
};

export function begin(response: ServerResponse, status: number, type: string): ServerResponse {
  return response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` });
}

export function send(response: ServerResponse, status: number, type: string, body: string): void {
  begin(response, status, type).end(body);
}

export function sendError(response: ServerResponse, thrown: unknown): void {
  if (response.headersSent) return void response.destroy();
  send(response, statusOf(explain(thrown)), 'application/json', JSON.stringify({ error: problemOf(thrown) }));
}

/** The HTTP status for an error. Most library errors are refusals due to the current state, hence 409. */
export function statusOf({ code }: KtrdrError): number {
  return STATUSES[code] ?? (code.endsWith('not-found') ? 404 : 409);
}

export function noSuchPage(): KtrdrError {
  return new KtrdrError('not-found', 'There is nothing at this address', { hint: 'The dashboard is at /.' });
}

export function badRequest(message: string, hint = 'Reload the page, and try again.'): KtrdrError {
  return new KtrdrError('bad-request', message, { hint });
}

export async function readObject(request: IncomingMessage): Promise<Record<string, unknown>> {
  const chunks: Buffer[] = [];
  let size = 0;
  // Read an oversized body to its end, or the client would get a connection reset instead of the error.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_KIB * 1024) chunks.push(chunk);
  }
  if (size > MAX_BODY_KIB * 1024) throw badRequest(`The request is over ${MAX_BODY_KIB} KiB`, 'Shorten it.');
  const body = parseObject(Buffer.concat(chunks).toString() || '{}');
  if (!body) throw badRequest('The body is not a JSON object');
  return body;
}

export function textIn(body: Record<string, unknown>, key: string): string {
  const value = body[key];
  if (typeof value !== 'string') throw badRequest(`"${key}" must be text`);
  return value;
}

/** A program's line, without a terminal's colours and short enough to show. */
export function readable(text: string): string {
  return stripVTControlCharacters(text.length > MAX_LINE_CHARS ? `${text.slice(0, MAX_LINE_CHARS)}…` : text);
}
