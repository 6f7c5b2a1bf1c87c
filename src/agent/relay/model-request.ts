// Decides whether an agent's request may go to the model API, and in what form.
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { allowsAnyHost, type Destination, formatDestination, isListed } from '../../system/egress/allow.ts';
import { parseObject } from '../../system/state-file.ts';
import { credentialHint, type ModelAccess } from '../models/access.ts';
import type { Reach } from '../models/reach.ts';

export interface ModelRequest {
  url: URL;
  method: string | undefined;
  headers: OutgoingHttpHeaders;
  body: string;
  /** Set for a call that uses tokens. */
  model?: string;
}

/** With a `hint`, the user is told too. */
export interface Refusal {
  status: number;
  message: string;
  hint?: string;
}

const MAX_BODY_MIB = 64;
// No `accept-encoding`, so that the response can be read as it passes.
const STANDARD_HEADERS = /^(accept|user-agent|x-stainless-.*)$/;
// Google's APIs take any field of the body as a query parameter too.
const QUERY_PARAMETERS = /^(alt|beta|client_version|limit|(after|before)_id|page(Size|Token))$/;

export async function checkRequest(
  request: IncomingMessage,
  access: ModelAccess,
  allow: readonly Destination[],
): Promise<ModelRequest | Refusal> {
  const { api } = access;
  const { method } = request;
  const text = await readBody(request);
  const asked = URL.parse(request.url ?? '', 'http://model');
  const route = `${method} ${asked?.pathname}`;
  const isPaid = api.paidRoutes.test(route);
  if (!asked || !(isPaid || api.freeRoutes.test(route)))
    return { status: 404, message: 'ktrdr passes on only calls to the model' };
  if (!access.isConfigured)
    return { status: 401, message: `ktrdr has no credential. ${credentialHint([api])}` };
  if (text === undefined) return { status: 413, message: `The request is over ${MAX_BODY_MIB} MiB` };
  const json = method === 'GET' ? {} : parseObject(text);
  if (!json) return { status: 400, message: 'The request is not a JSON object' };
  const uncovered = api
    .reaches(json)
    .find(({ destination }) => !(destination ? isListed(allow, destination) : allowsAnyHost(allow)));
  if (uncovered) return refusalOf(uncovered);

  // It is written anew, so that the API can't read anything but what was checked, such as a repeated key.
  const body = method === 'GET' ? '' : JSON.stringify(api.askingForUsage?.(asked.pathname, json) ?? json);
  const passed = Object.entries(request.headers).filter(
    ([name]) => STANDARD_HEADERS.test(name) || api.passedHeaders.test(name),
  );
  const content = body && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) };
  const headers = { ...Object.fromEntries(passed), ...content, ...access.headers };
  return {
    url: upstreamUrl(asked, access),
    method,
    headers,
    body,
    model: isPaid ? api.modelOf(asked.pathname, json) : undefined,
  };
}

/** An oversized body is read to its end too, or the client would get a connection reset instead of the error. */
async function readBody(request: AsyncIterable<Buffer>): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let room = MAX_BODY_MIB * 2 ** 20;
  for await (const chunk of request) if ((room -= chunk.length) >= 0) chunks.push(chunk);
  return room >= 0 ? Buffer.concat(chunks).toString() : undefined;
}

function upstreamUrl(asked: URL, { api, baseUrl }: ModelAccess): URL {
  const url = new URL(baseUrl);
  url.pathname = baseUrl.pathname.replace(/\/$/, '') + asked.pathname.slice(api.basePath.length);
  for (const [name, value] of asked.searchParams)
    if (QUERY_PARAMETERS.test(name)) url.searchParams.set(name, value);
  return url;
}

function refusalOf({ what, destination }: Reach): Refusal {
  const entry = destination ? formatDestination(destination) : '*';
  return {
    // Agents take a 403 for a bad credential.
    status: 400,
    message: `The agent was refused ${what.slice(0, 200)}, through which the model API could reach ${destination ? entry : 'any host'}`,
    hint: `To allow it, add to the main checkout's ktrdr.yaml:  agent: { allow: [${JSON.stringify(entry)}] }`,
  };
}
