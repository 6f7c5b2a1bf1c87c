// A scripted stand-in for Anthropic's Messages API, on loopback. The real Claude Code can't tell the difference.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export const DUMMY_API_KEY = 'sk-ant-dummy-key-for-tests';
/** What every reply claims to have used. */
export const USAGE = { input: 1000, output: 100 };

export type Reply =
  | { text: string }
  | { tool: string; input: object }
  | { status: number; headers?: Record<string, string> }
  /** Never answers. */
  | 'hang';

export interface ApiRequest {
  headers: IncomingHttpHeaders;
  model: string;
  /** The conversation's first message. Claude Code adds its own notes around the user's prompt. */
  prompt: string;
  /** How many replies this conversation has had: 0 for a fresh agent. */
  turn: number;
  /** What the tools have printed in this conversation, oldest first. */
  toolResults: string[];
}

export type Script = (request: ApiRequest) => Reply | Promise<Reply>;

export interface MessagesApi {
  /** The variables that point ktrdr at this server. */
  env: { ANTHROPIC_BASE_URL: string; ANTHROPIC_API_KEY: string };
  requests: ApiRequest[];
  /** Replace it at any time. */
  script: Script;
  close(): Promise<void>;
}

export const bash = (command: string): Reply => ({ tool: 'Bash', input: { command } });

/** The answer to a run that has a JSON schema. It ends the conversation. */
export const structured = (value: object): Reply => ({ tool: 'StructuredOutput', input: value });

/** A script that sends every conversation these replies in order, and then "Done." */
export function inTurn(...replies: Reply[]): (request: ApiRequest) => Reply {
  return ({ turn }) => replies[turn] ?? { text: 'Done.' };
}

/** Starts the server. It answers 401 to any credential but `DUMMY_API_KEY`, as a key or as a bearer token. */
export async function startMessagesApi(script: Script = inTurn()): Promise<MessagesApi> {
  const server = createServer(async (incoming, response) => {
    const { headers, url = '' } = incoming;
    if (!/\/v1\/messages(\?|$)/.test(url)) return fail(response, 404);
    const request = readRequest(headers, (await json(incoming)) as Body);
    api.requests.push(request);
    const credential = headers['x-api-key'] ?? headers.authorization?.replace('Bearer ', '');
    const reply = credential === DUMMY_API_KEY ? await api.script(request) : { status: 401 };
    if (reply === 'hang') return;
    if ('status' in reply) return fail(response, reply.status, reply.headers);
    stream(response, `${api.requests.length}`, request.model, reply);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const api: MessagesApi = {
    env: { ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`, ANTHROPIC_API_KEY: DUMMY_API_KEY },
    requests: [],
    script,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return api;
}

type Content = string | { type: string; text?: string; content?: Content }[];

interface Body {
  model: string;
  messages: { role: string; content: Content }[];
}

function readRequest(headers: IncomingHttpHeaders, { model, messages }: Body): ApiRequest {
  const blocks = messages.flatMap(({ content }) => (typeof content === 'string' ? [] : content));
  return {
    headers,
    model,
    prompt: textOf(messages[0]?.content),
    turn: messages.filter(({ role }) => role === 'assistant').length,
    toolResults: blocks.filter(({ type }) => type === 'tool_result').map(({ content }) => textOf(content)),
  };
}

function textOf(content: Content = ''): string {
  return typeof content === 'string' ? content : content.map(({ text = '' }) => text).join('\n');
}

function stream(
  response: ServerResponse,
  id: string,
  model: string,
  reply: { text: string } | { tool: string; input: object },
): void {
  const send = (type: string, fields: object = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const [content_block, delta, stop_reason] =
    'text' in reply
      ? [{ type: 'text', text: '' }, { type: 'text_delta', text: reply.text }, 'end_turn']
      : [
          { type: 'tool_use', id: `toolu_${id}`, name: reply.tool, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(reply.input) },
          'tool_use',
        ];
  const usage = { input_tokens: USAGE.input, output_tokens: 1 };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage },
  });
  send('content_block_start', { index: 0, content_block });
  send('content_block_delta', { index: 0, delta });
  send('content_block_stop', { index: 0 });
  send('message_delta', { delta: { stop_reason }, usage: { output_tokens: USAGE.output } });
  send('message_stop');
  response.end();
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

function fail(response: ServerResponse, status: number, headers?: Record<string, string>): void {
  const type = ERROR_TYPES[status] ?? 'api_error';
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify({ type: 'error', error: { type, message: `Scripted ${type}` } }));
}
