// A scripted stand-in for the Anthropic, OpenAI and Gemini APIs, on loopback. The real agents can't tell the difference.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type Answer, type Body, type Conversation, DIALECTS } from './api-dialects.ts';
import { quote } from './process.ts';

export { USAGE } from './api-dialects.ts';

export const DUMMY_API_KEY = 'sk-ant-dummy-key-for-tests';

export type Reply =
  | Answer
  | { status: number; headers?: Record<string, string>; message?: string }
  /** Never answers. */
  | 'hang';

export interface ApiRequest extends Conversation {
  headers: IncomingHttpHeaders;
  model: string;
  body: Body;
}

export type Script = (request: ApiRequest) => Reply | Promise<Reply>;

export interface MessagesApi {
  /** The variables that point ktrdr at this server, for each API. */
  env: { ANTHROPIC_BASE_URL: string; ANTHROPIC_API_KEY: string };
  openaiEnv: Record<string, string>;
  geminiEnv: Record<string, string>;
  requests: ApiRequest[];
  /** Replace it at any time. */
  script: Script;
  close(): Promise<void>;
}

export const bash = (command: string): Reply => ({ tool: 'Bash', input: { command, description: 'Run it' } });

export const verdict = (...args: string[]): Reply => bash(`stack verdict ${args.map(quote).join(' ')}`);

/** The answer to a run that has a JSON schema. It ends the conversation. */
export const structured = (input: Record<string, unknown>): Reply => ({ tool: 'StructuredOutput', input });

/** A script that sends every conversation these replies in order, and then "Done." */
export function inTurn(...replies: Reply[]): (request: ApiRequest) => Reply {
  return ({ turn }) => replies[turn] ?? { text: 'Done.' };
}

/** Starts the server. It answers 401 to any credential but `DUMMY_API_KEY`, as a key or as a bearer token. */
export async function startMessagesApi(script: Script = inTurn()): Promise<MessagesApi> {
  const server = createServer(async (incoming, response) => {
    const { headers, url = '' } = incoming;
    const dialect = DIALECTS.find(({ path }) => path.test(url));
    if (!dialect) return fail(response, { status: 404 });
    const body = (await json(incoming)) as Body;
    const request = {
      headers,
      body,
      model: body.model ?? /models\/(.*):/.exec(url)?.[1],
      ...dialect.read(body),
    };
    const id = String(api.requests.push(request));
    const credential =
      headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization?.replace('Bearer ', '');
    if (credential !== DUMMY_API_KEY) return fail(response, { status: 401 });
    // Gemini CLI first asks a small model which model the prompt needs.
    if (url.endsWith(':generateContent')) {
      const [whole] = dialect.write({ text: '{"complexity_reasoning":"","complexity_score":10}' }, body, id);
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(whole));
    }
    const reply = await api.script(request);
    if (reply === 'hang') return;
    if ('status' in reply) return fail(response, reply);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(dialect.write(reply, body, id).map(serverSentEvent).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const api: MessagesApi = {
    env: { ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: DUMMY_API_KEY },
    openaiEnv: { OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: DUMMY_API_KEY },
    geminiEnv: { GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: DUMMY_API_KEY },
    requests: [],
    script,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return api;
}

export function serverSentEvent(event: object): string {
  return `${'type' in event ? `event: ${String(event.type)}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

function fail(
  response: ServerResponse,
  { status, headers, message }: Extract<Reply, { status: number }>,
): void {
  const type = ERROR_TYPES[status] ?? 'api_error';
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify({ type: 'error', error: { type, message: message ?? `Scripted ${type}` } }));
}
