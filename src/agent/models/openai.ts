// OpenAI's Responses and Chat Completions APIs. Local model servers speak them too.
import * as z from 'zod';
import { isObject } from '../../system/state-file.ts';
import { count, type ModelApi, maybe, modelInBody } from './model-api.ts';
import { fieldsOf, type Reach, reachOfUrl, typeOf } from './reach.ts';

const OPAQUE = ['parameters', 'schema', 'outputschema', 'arguments', 'metadata', 'clientmetadata'];
/** Tools that the agent runs itself, or that only choose among those. */
const HARMLESS_TOOLS = /^(function|custom|namespace|local_shell|apply_patch|tool_search|computer\w*)$/;
/** They search the web without being given a tool. `:online` is OpenRouter's. */
const SEARCHING_MODELS = /-search-|-deep-research|:online$/;

const details = maybe(z.object({ cached_tokens: count, cache_write_tokens: count }));
const usage = z.object({
  input_tokens: count,
  input_tokens_details: details,
  output_tokens: count,
  prompt_tokens: count,
  prompt_tokens_details: details,
  completion_tokens: count,
});

export const openai: ModelApi = {
  id: 'openai',
  baseUrlVariable: 'OPENAI_BASE_URL',
  defaultBaseUrl: 'https://api.openai.com/v1',
  basePath: '/v1',
  credentialVariables: ['OPENAI_API_KEY'],
  credentialHeaders: ({ secret }) => ({ authorization: `Bearer ${secret}` }),
  userHeaders: ({ OPENAI_ORG_ID, OPENAI_PROJECT_ID }) => ({
    ...(OPENAI_ORG_ID && { 'openai-organization': OPENAI_ORG_ID }),
    ...(OPENAI_PROJECT_ID && { 'openai-project': OPENAI_PROJECT_ID }),
  }),
  passedHeaders: /^(openai-beta|originator|(session|thread)[-_]id|x-(codex|openai)-.*|x-client-request-id)$/,

  paidRoutes: /^POST \/v1\/(responses(\/compact)?|chat\/completions)$/,
  freeRoutes: /^GET \/v1\/models(\/\w[\w.:-]*)?$/,
  modelOf: modelInBody,
  reaches: (body) => [...fieldsOf(body, OPAQUE)].flatMap(([name, value]) => reachOf(name, value)),
  askingForUsage(path, body) {
    if (!body.stream || !path.endsWith('/chat/completions')) return body;
    const options = isObject(body.stream_options) ? body.stream_options : {};
    return { ...body, stream_options: { ...options, include_usage: true } };
  },

  usageIn({ response, usage: reported }) {
    const used = usage.safeParse(isObject(response) ? response.usage : reported).data;
    if (!used) return undefined;
    const cache = used.input_tokens_details ?? used.prompt_tokens_details;
    const [cacheRead, cacheWrite] = [cache?.cached_tokens ?? 0, cache?.cache_write_tokens ?? 0];
    const input = Math.max(0, (used.input_tokens ?? used.prompt_tokens ?? 0) - cacheRead - cacheWrite);
    return { input, cacheRead, cacheWrite, output: used.output_tokens ?? used.completion_tokens };
  },
  spendingCap:
    /insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_exceeded|billing_hard_limit_reached/,
  retryAfterMs(headers, error) {
    const [, amount, unit] = /try again in ([\d.]+)(ms|s)\b/i.exec(error) ?? [];
    return Number(headers['retry-after-ms']) || Number(amount) * (unit === 's' ? 1000 : 1);
  },
};

function reachOf(name: string, value: unknown): Reach[] {
  const [type, fields] = [typeOf(value), isObject(value) ? value : {}];
  switch (name) {
    case 'tools':
      if (type === 'mcp') return reachOfUrl('an MCP server', fields.server_url);
      if (type === 'shell' && ['', 'local'].includes(typeOf(fields.environment))) return [];
      return HARMLESS_TOOLS.test(type) ? [] : [{ what: `the tool ${type}` }];
    case 'imageurl':
    case 'fileurl':
      return reachOfUrl('a URL source', fields.url ?? value);
    case 'fileid':
      return [{ what: 'a file stored with the provider' }];
    case 'websearchoptions':
    case 'plugins':
      return [{ what: 'web search' }];
    case 'model':
      return SEARCHING_MODELS.test(String(value)) ? [{ what: 'a model that searches the web' }] : [];
    case 'prompt':
      return isObject(value) ? [{ what: 'a stored prompt, which may have tools' }] : [];
    case 'background':
      return value === true ? [{ what: 'a response in the background' }] : [];
    default:
      return [];
  }
}
