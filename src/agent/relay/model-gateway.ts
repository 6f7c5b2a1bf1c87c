import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TokenPrices } from '../../project/settings.ts';
import type { Destination } from '../../system/egress/allow.ts';
import { requestOutside } from '../../system/egress/upstream.ts';
import { messageOf } from '../../system/errors.ts';
import { type Operation, progress } from '../../system/operation.ts';
import type { ModelAccess } from '../models/access.ts';
import {
  type ApiError,
  type Failure,
  failureOfConnection,
  failureOfError,
  isTransient,
} from '../models/failure.ts';
import { type Tariff, tariffFor } from '../models/prices.ts';
import { Meter } from './meter.ts';
import { checkRequest, type ModelRequest } from './model-request.ts';
import { ResponseReader } from './response-reader.ts';

export interface GatewayOptions extends Operation {
  allow: readonly Destination[];
  prices: Readonly<Record<string, TokenPrices>>;
  /** The user's, for the proxy and the certificates. */
  env: NodeJS.ProcessEnv;
  warn: (message: string, hint: string) => void;
}

/** One request on its way. `signal` aborts when the agent hangs up. */
interface Call {
  access: ModelAccess;
  request: ModelRequest;
  response: ServerResponse;
  signal: AbortSignal;
}

/** A try that got no successful response, with the error to pass on. */
interface Miss {
  error: ApiError;
  failure?: Failure;
}

/** Some agents give up at the first 429, so short waits are made here. Together they stay below clients' time-outs. */
const RETRY_DELAYS_MS = [500, 1000, 2000];
const MAX_HOLD_MS = 45_000;
const HOP_BY_HOP = /^(connection|keep-alive|trailer|transfer-encoding|content-length|set-cookie)$/;

/** The model APIs as the agent sees them. Each call is checked, gets the user's credential, and is metered. */
export class ModelGateway {
  /** Replaced for each run. It stays in force afterwards, as the agent's code may still be run, by a check. */
  meter = new Meter();
  readonly #options: GatewayOptions;
  readonly #answered = new Set<ModelAccess>();
  readonly #calls = new Map<AbortController, Promise<void>>();

  constructor(options: GatewayOptions) {
    this.#options = options;
  }

  serverFor(access: ModelAccess): Server {
    return createServer((request, response) => {
      const hangUp = new AbortController();
      response.once('close', () => response.writableFinished || hangUp.abort());
      const served = this.#serve(access, request, response, hangUp.signal).catch((error: unknown) => {
        if (response.headersSent || hangUp.signal.aborted) response.destroy();
        else send(response, apiError(400, messageOf(error)));
      });
      this.#calls.set(
        hangUp,
        served.finally(() => this.#calls.delete(hangUp)),
      );
    });
  }

  /** Ends the calls of processes that are gone, and waits until they are counted. */
  async drain(): Promise<void> {
    for (const hangUp of this.#calls.keys()) hangUp.abort();
    await Promise.all(this.#calls.values());
  }

  async #serve(
    access: ModelAccess,
    incoming: IncomingMessage,
    response: ServerResponse,
    signal: AbortSignal,
  ) {
    const { allow, prices, warn } = this.#options;
    signal.addEventListener('abort', () => response.destroy());
    const request = await checkRequest(incoming, access, allow);
    if ('status' in request) {
      if (request.hint) warn(request.message, request.hint);
      return send(
        response,
        apiError(request.status, [request.message, request.hint].filter(Boolean).join('. ')),
      );
    }

    const { model } = request;
    const meter = model === undefined ? new Meter() : this.meter;
    const tariff = model === undefined ? undefined : await tariffFor(access.api, model, prices);
    const refusal = meter.refusal(model ?? '', tariff);
    if (refusal) {
      meter.report(refusal);
      return send(response, apiError(400, refusal.text));
    }
    const call = { access, request, response, signal };
    const answer = await this.#requestWithRetries(call);
    if (!('error' in answer)) return passOn(call, answer, meter, tariff);
    meter.report(answer.failure);
    send(response, answer.error);
  }

  async #requestWithRetries(call: Call): Promise<IncomingMessage | Miss> {
    const deadline = performance.now() + MAX_HOLD_MS;
    for (const usualMs of RETRY_DELAYS_MS) {
      const answer = await this.#request(call);
      const failure = 'error' in answer ? answer.failure : undefined;
      if (!failure || !(isTransient(failure) || failure.outcome === 'api-unreachable')) return answer;
      const delayMs = failure.retryAfterMs ?? usualMs;
      if (performance.now() + delayMs > deadline) return answer;
      progress(this.#options, `${failure.text}. Trying again in ${Math.ceil(delayMs / 1000)} s...`);
      await sleep(delayMs, undefined, { signal: call.signal });
    }
    return this.#request(call);
  }

  async #request({ access, request, signal }: Call): Promise<IncomingMessage | Miss> {
    const { url, method, headers, body } = request;
    try {
      const outgoing = await requestOutside(url, { method, headers, signal }, this.#options.env);
      const [answer] = (await once(outgoing.on('error', () => {}).end(body), 'response')) as [
        IncomingMessage,
      ];
      this.#answered.add(access);
      const { statusCode: status = 502 } = answer;
      if (status >= 200 && status < 300) return answer;
      const error = { status, headers: answer.headers, body: withoutSecret(await text(answer), access) };
      return { error, failure: failureOfError(access, error, Date.now()) };
    } catch (error) {
      signal.throwIfAborted();
      const failure = failureOfConnection(access, error, this.#answered.has(access));
      return { error: apiError(502, failure.text), failure };
    }
  }
}

/** Streams a successful response to the agent, and counts it however it ends. */
async function passOn(call: Call, answer: IncomingMessage, meter: Meter, tariff: Tariff | undefined) {
  const { access, request, response, signal } = call;
  const reader = new ResponseReader(access.api, answer.headers['content-type']);
  let broken: unknown;
  answer.once('error', (error) => (broken = signal.aborted ? undefined : error));
  response.writeHead(answer.statusCode ?? 200, endToEnd(answer.headers)).flushHeaders();
  const passed = pipeline(answer, response);
  answer.on('data', (chunk: Buffer) => {
    meter.lastDataAt = performance.now();
    reader.push(chunk);
  });
  await passed.catch(() => {});

  const { usage, isEstimate } = reader.end(request.body.length);
  meter.add(usage, tariff, isEstimate);
  if (reader.error) meter.report(failureOfError(access, reader.error, Date.now()));
  else meter.report(broken ? failureOfConnection(access, broken, true) : undefined);
}

/** Some servers quote the credential that they reject. */
function withoutSecret(body: string, { credential }: ModelAccess): string {
  return credential && credential.secret.length >= 8 ? body.replaceAll(credential.secret, '***') : body;
}

/** In a shape that the clients of all three APIs can read. */
function apiError(status: number, message: string): ApiError {
  const error = { type: status < 500 ? 'invalid_request_error' : 'api_error', message };
  return {
    status,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ type: 'error', error }),
  };
}

function send(response: ServerResponse, { status, headers, body }: ApiError): void {
  response.writeHead(status, endToEnd(headers)).end(body);
}

function endToEnd(headers: IncomingMessage['headers']): IncomingMessage['headers'] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}
