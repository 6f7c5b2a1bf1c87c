// Why a call to a model API failed, in terms that are the same for every API and every agent.
import type { IncomingHttpHeaders } from 'node:http';
import { isCertificateError } from '../../system/egress/certificates.ts';
import { messageOf } from '../../system/errors.ts';
import { isObject, parseObject } from '../../system/state-file.ts';
import type { AgentResult } from '../types.ts';
import { credentialHint, type ModelAccess } from './access.ts';
import type { Json } from './model-api.ts';

export type Failure = Pick<AgentResult, 'outcome' | 'text' | 'hint' | 'retryAfterMs'>;

export interface ApiError {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

const DETAIL_CHARS = 400;

/** Whether waiting can end it. */
export function isTransient({ outcome }: Failure): boolean {
  return outcome === 'rate-limited' || outcome === 'overloaded';
}

/** Undefined for an error in the request itself, which is the agent's to handle. */
export function failureOfError(access: ModelAccess, error: ApiError, now: number): Failure | undefined {
  const { api, baseUrl } = access;
  const { status, headers, body } = error;
  const said = (what: string) =>
    `The model API at ${baseUrl.host} ${what} (status ${status})${detailOf(body)}`;
  if (status === 402 || api.spendingCap.test(body)) {
    const hint = "Raise the limit or add credit in the provider's console, or use another credential.";
    return { outcome: 'spending-cap', text: said('has reached a spending cap'), hint };
  }
  if (status === 401 || status === 403 || api.badCredential?.test(body))
    return {
      outcome: 'credential-rejected',
      text: said('rejected the credential'),
      hint: credentialHint([api]),
    };
  if (status !== 429 && status < 500) return undefined;

  const header = headers['retry-after'] ?? '';
  const delays = [Number(header) * 1000, Date.parse(header) - now, api.retryAfterMs(headers, body, now) ?? 0];
  const retryAfterMs = delays.find((ms) => ms > 0 && Number.isFinite(ms));
  return status === 429
    ? { outcome: 'rate-limited', text: said('has reached a rate limit'), retryAfterMs }
    : { outcome: 'overloaded', text: said('is overloaded or down'), retryAfterMs };
}

/** A stream that began with status 200 can end in an error. It gets the status that it would have had. */
export function errorInStream(event: Json): ApiError | undefined {
  const nested = event.error ?? (isObject(event.response) ? event.response.error : undefined);
  const error = nested ?? (event.type === 'error' ? event : undefined);
  if (!isObject(error)) return undefined;
  const kind = JSON.stringify([error.type, error.code]);
  const statuses = [
    typeof error.code === 'number' && error.code,
    /rate_limit/.test(kind) && 429,
    /overloaded|api_error|server_error|timeout|slow_down|unavailable/.test(kind) && 503,
  ];
  return { status: statuses.find(Boolean) || 400, headers: {}, body: JSON.stringify({ error }) };
}

/** An address that has answered before is having an outage. One that never has is probably wrong. */
export function failureOfConnection(
  { api, baseUrl }: ModelAccess,
  error: unknown,
  hasAnswered: boolean,
): Failure {
  // An error for each of a name's addresses comes as one, with a code and no message.
  const reason = messageOf(error) || (error as NodeJS.ErrnoException).code;
  if (isCertificateError(error)) {
    return {
      outcome: 'certificate-error',
      text: `The certificate of ${baseUrl.host} isn't trusted: ${reason}`,
      hint: "If a proxy of yours signs it, install that authority's certificate in the system's store, or name its file in NODE_EXTRA_CA_CERTS.",
    };
  }
  const text = `The model API at ${baseUrl.origin} can't be reached: ${reason}`;
  const hint = `Check your connection, ${api.baseUrlVariable} and HTTPS_PROXY.`;
  return hasAnswered ? { outcome: 'overloaded', text } : { outcome: 'api-unreachable', text, hint };
}

function detailOf(body: string): string {
  const { error } = parseObject(body) ?? {};
  return isObject(error) && typeof error.message === 'string'
    ? `: ${error.message.slice(0, DETAIL_CHARS)}`
    : '';
}
