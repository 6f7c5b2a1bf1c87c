import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import {
  credentialHeader,
  type ModelAccess,
  missingCredential,
  parseRetryAfter,
} from '../models/anthropic.ts';

// The credential also grants access to files, batches and the account. The agent may only call the model.
const MODEL_CALLS = /^(POST \/v1\/messages(\/count_tokens)?|GET \/v1\/models(\/\w[\w.-]*)?)$/;
const PASSED_HEADERS =
  /^(accept|content-(type|length|encoding)|user-agent|anthropic-.*|x-(app|claude-.*|stainless-.*))$/;

/** The model API as the agent sees it. The user's credential is added here, on the way out. */
export class ModelGateway {
  readonly server = http.createServer((request, response) => this.#forward(request, response));
  /** When the model last sent anything, on the clock of `performance.now()`. */
  lastDataAt = 0;
  /** How long the API's last answer asked us to wait. */
  retryAfterMs: number | undefined;
  readonly access: ModelAccess;
  readonly #warn: (message: string, hint: string) => void;

  constructor(access: ModelAccess, warn: (message: string, hint: string) => void) {
    this.access = access;
    this.#warn = warn;
  }

  #forward(request: IncomingMessage, response: ServerResponse): void {
    const { baseUrl, credential } = this.access;
    const asked = URL.parse(request.url ?? '', 'http://model');
    if (!asked || !MODEL_CALLS.test(`${request.method} ${asked.pathname}`)) {
      return refuse(response, 404, 'ktrdr passes on only the Messages and Models APIs');
    }
    if (!credential) return refuse(response, 401, missingCredential().message);

    const passed = Object.entries(request.headers).filter(([name]) => PASSED_HEADERS.test(name));
    const upstream = (baseUrl.protocol === 'https:' ? https : http).request(baseUrl, {
      method: request.method,
      path: baseUrl.pathname.replace(/\/$/, '') + asked.pathname + asked.search,
      headers: { ...Object.fromEntries(passed), ...credentialHeader(credential) },
    });
    upstream.on('response', (answer) => {
      this.retryAfterMs = parseRetryAfter(answer.headers, Date.now());
      response.writeHead(answer.statusCode ?? 502, answer.headers);
      pipeline(answer, response, () => {});
      answer.on('data', () => (this.lastDataAt = performance.now()));
    });
    upstream.on('error', (error: NodeJS.ErrnoException) => {
      if (response.headersSent || response.destroyed) return;
      const message = `The model API at ${baseUrl.origin} can't be reached (${error.code})`;
      this.#warn(message, 'Check your connection and ANTHROPIC_BASE_URL. The agent will try again.');
      refuse(response, 502, message);
    });
    response.on('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  }
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ type: 'error', error: { type: 'api_error', message } }));
}
