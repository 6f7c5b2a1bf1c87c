// Anthropic's Messages API.
import * as z from 'zod';
import { isObject } from '../../system/state-file.ts';
import { count, type ModelApi, maybe, modelInBody } from './model-api.ts';
import { fieldsOf, type Reach, reachOfUrl, typeOf } from './reach.ts';

const OPAQUE = ['input', 'inputschema', 'inputexamples', 'schema', 'metadata'];
/** Tools that the agent runs itself, or that only choose among those. A toolset's server is checked by its URL. */
const HARMLESS_TOOLS = /^(custom|mcp_toolset|(bash|text_editor|computer|memory|tool_search_tool)_\w+)?$/;
const SERVER_TOOLS = /^(web_search|web_fetch|code_execution)_\d/;

const usage = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: maybe(z.object({ ephemeral_1h_input_tokens: count })),
  server_tool_use: maybe(z.object({ web_search_requests: count })),
});

export const anthropic: ModelApi = {
  id: 'anthropic',
  baseUrlVariable: 'ANTHROPIC_BASE_URL',
  defaultBaseUrl: 'https://api.anthropic.com',
  basePath: '',
  credentialVariables: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'],
  credentialHeaders: ({ variable, secret }): Record<string, string> =>
    variable === 'ANTHROPIC_API_KEY' ? { 'x-api-key': secret } : { authorization: `Bearer ${secret}` },
  userHeaders({ ANTHROPIC_CUSTOM_HEADERS = '' }) {
    const headers = ANTHROPIC_CUSTOM_HEADERS.matchAll(/^([^:\n]+):(.*)$/gm);
    return Object.fromEntries(
      [...headers].map(([, name = '', value = '']) => [name.trim().toLowerCase(), value.trim()]),
    );
  },
  passedHeaders: /^(anthropic-.*|x-app|x-claude-.*)$/,

  paidRoutes: /^POST \/v1\/messages$/,
  freeRoutes: /^(POST \/v1\/messages\/count_tokens|GET \/v1\/models(\/\w[\w.-]*)?)$/,
  modelOf: modelInBody,
  reaches: (body) => [...fieldsOf(body, OPAQUE)].flatMap(([name, value]) => reachOf(name, value)),

  usageIn({ message, usage: reported }) {
    const used = usage.safeParse(isObject(message) ? message.usage : reported).data;
    return (
      used && {
        input: used.input_tokens,
        // The first event of a stream has a count of 1 or so, and only the last has the real one.
        output: message ? undefined : used.output_tokens,
        cacheRead: used.cache_read_input_tokens,
        cacheWrite: used.cache_creation_input_tokens,
        cacheWriteHour: used.cache_creation?.ephemeral_1h_input_tokens,
        webSearches: used.server_tool_use?.web_search_requests,
      }
    );
  },
  spendingCap:
    /enforced_spend_limit_reached|billing_error|reached your specified (workspace )?API usage limits|credit balance is too low/i,
  /** A subscription's limit reports the time at which it resets. */
  retryAfterMs(headers, _error, now) {
    const isExhausted = headers['anthropic-ratelimit-unified-status'] === 'rejected';
    return isExhausted ? Number(headers['anthropic-ratelimit-unified-reset']) * 1000 - now : undefined;
  },
};

function reachOf(name: string, value: unknown): Reach[] {
  const [type, fields] = [typeOf(value), isObject(value) ? value : {}];
  if (name === 'fileid' || name === 'container') return [{ what: 'a file stored with the provider' }];
  if (name === 'mcpservers') return reachOfUrl('an MCP server', fields.url);
  if (name === 'source' && type === 'url') return reachOfUrl('a URL source', fields.url);
  if (!SERVER_TOOLS.test(type) && (name !== 'tools' || HARMLESS_TOOLS.test(type))) return [];

  const what = `the tool ${type}`;
  const domains: unknown[] = Array.isArray(fields.allowed_domains) ? fields.allowed_domains : [];
  if (!type.startsWith('web_fetch_') || domains.length === 0) return [{ what }];
  // The provider takes each of them to include its subdomains.
  return domains
    .flatMap((domain) => reachOfUrl(what, `https://${String(domain)}/`))
    .flatMap((reach) => {
      const { destination } = reach;
      return destination
        ? [reach, { what, destination: { ...destination, host: `*.${destination.host}` } }]
        : reach;
    });
}
