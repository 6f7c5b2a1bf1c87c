import { KtrdrError } from '../system/errors.ts';
import type { AgentResult, AgentTokens } from './types.ts';

const LASTING = [
  'credential-rejected',
  'spending-cap',
  'api-unreachable',
  'certificate-error',
  'price-unknown',
] as const;

/** The error for an outcome that no further attempt can change. Its code is the outcome. */
export function lastingError({ outcome, text, hint = '' }: AgentResult): KtrdrError | undefined {
  const code = LASTING.find((lasting) => lasting === outcome);
  return code && new KtrdrError(code, text, { hint });
}

/** What a token budget counts: all that went in, cached or not, and all that came out. */
export function totalTokens(tokens: AgentTokens | undefined): number {
  return tokens ? tokens.input + tokens.cacheRead + tokens.cacheWrite + tokens.output : 0;
}
