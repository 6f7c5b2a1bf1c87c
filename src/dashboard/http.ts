import type { IncomingMessage, ServerResponse } from 'node:http';
import { explain, KtrdrError, problemOf } from '../system/errors.ts';
import { parseObject } from '../system/state-file.ts';

const MAX_BODY_KIB = 256;

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses to read any string as markup.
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

/** What the library refuses is a conflict with the state of things, unless its code says more. */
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
  // Read to its end even when too large, or the client would see a reset in place of the reason.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_KIB * 1024) chunks.push(chunk);
  }
  if (size > MAX_BODY_KIB * 1024) throw badRequest(`The request is over ${MAX_BODY_KIB} KiB`, 'Shorten it.');
  const body = parseObject(Buffer.concat(chunks).toString());
  if (!body) throw badRequest('The body is not a JSON object');
  return body;
}
