// Google's Gemini API.
import * as z from 'zod';
import { isObject } from '../../system/state-file.ts';
import { count, type ModelApi } from './model-api.ts';
import { fieldsOf, plainName, type Reach, reachOfUrl } from './reach.ts';

const OPAQUE = ['functiondeclarations', 'args', 'response', 'responseschema', 'responsejsonschema'];

const usage = z.object({
  promptTokenCount: count,
  cachedContentTokenCount: count,
  toolUsePromptTokenCount: count,
  candidatesTokenCount: count,
  thoughtsTokenCount: count,
});

export const gemini: ModelApi = {
  id: 'google',
  baseUrlVariable: 'GOOGLE_GEMINI_BASE_URL',
  defaultBaseUrl: 'https://generativelanguage.googleapis.com',
  basePath: '',
  credentialVariables: ['GEMINI_API_KEY'],
  credentialHeaders: ({ secret }) => ({ 'x-goog-api-key': secret }),
  passedHeaders: /^x-goog-api-client$/,

  paidRoutes: /^POST \/v1(beta)?\/models\/\w[\w.-]*:(streamGenerateContent|generateContent)$/,
  freeRoutes: /^(POST \/v1(beta)?\/models\/\w[\w.-]*:countTokens|GET \/v1(beta)?\/models(\/\w[\w.-]*)?)$/,
  modelOf: (path) => /\/models\/([^:]+)/.exec(path)?.[1] ?? '',
  reaches: (body) => [...fieldsOf(body, OPAQUE)].flatMap(([name, value]) => reachOf(name, value)),

  usageIn({ usageMetadata }) {
    const used = usage.safeParse(usageMetadata).data;
    if (!used) return undefined;
    const {
      promptTokenCount = 0,
      toolUsePromptTokenCount = 0,
      cachedContentTokenCount: cacheRead = 0,
    } = used;
    return {
      input: Math.max(0, promptTokenCount + toolUsePromptTokenCount - cacheRead),
      cacheRead,
      // The events before a stream's last may count only the prompt.
      output: (used.candidatesTokenCount ?? 0) + (used.thoughtsTokenCount ?? 0) || undefined,
    };
  },
  spendingCap: /exceeded its monthly spending cap|prepayment credits are depleted|BILLING_DISABLED/i,
  badCredential: /API_KEY_INVALID/,
  retryAfterMs: (_headers, error) => Number(/"retryDelay":\s*"([\d.]+)s"/.exec(error)?.[1]) * 1000,
};

function reachOf(name: string, value: unknown): Reach[] {
  if (name === 'fileuri') return reachOfUrl('a URL source', value);
  if (name === 'cachedcontent') return [{ what: 'content stored with the provider' }];
  if (name !== 'tools' || !isObject(value)) return [];
  const builtIn = Object.keys(value).filter((tool) => plainName(tool) !== 'functiondeclarations');
  return builtIn.map((tool) => ({ what: `the tool ${tool}` }));
}
