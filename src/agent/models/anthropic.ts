import { type IncomingHttpHeaders } from 'node:http';
import { KtrdrError } from '../../system/errors.ts';

export interface Credential {
  variable: (typeof VARIABLES)[number];
  secret: string;
}

/** Where the model API is, and how the user signs in to it. */
export interface ModelAccess {
  baseUrl: URL;
  credential?: Credential;
}

// In Claude Code's own order of preference.
const VARIABLES = ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'] as const;

export const CREDENTIAL_HINT =
  "Export a valid ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from 'claude setup-token'. It stays outside the container.";

export function modelAccess(env: NodeJS.ProcessEnv): ModelAccess {
  const baseUrl = URL.parse(env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com');
  if (!baseUrl || !['http:', 'https:'].includes(baseUrl.protocol)) {
    const hint = 'Give it a URL such as https://gateway.example.com, or unset it.';
    throw new KtrdrError('bad-base-url', 'ANTHROPIC_BASE_URL is not an http or https URL', { hint });
  }
  const credentials = VARIABLES.map((variable) => ({ variable, secret: env[variable]?.trim() ?? '' }));
  const credential = credentials.find(({ secret }) => secret);
  if (credential && !/^[ -~]+$/.test(credential.secret)) {
    const message = `${credential.variable} contains a line break or another character that no credential has`;
    throw new KtrdrError('credential-rejected', message, { hint: CREDENTIAL_HINT });
  }
  return { baseUrl, credential };
}

export function missingCredential(): KtrdrError {
  const message =
    'Claude Code has no credential: neither ANTHROPIC_API_KEY nor CLAUDE_CODE_OAUTH_TOKEN is set';
  return new KtrdrError('credential-missing', message, { hint: CREDENTIAL_HINT });
}

export function credentialHeader({ variable, secret }: Credential): Record<string, string> {
  return variable === 'ANTHROPIC_API_KEY' ? { 'x-api-key': secret } : { authorization: `Bearer ${secret}` };
}

/** An API key's rate limit reports the seconds to wait. A subscription's reports the time at which it resets. */
export function parseRetryAfter(headers: IncomingHttpHeaders, now: number): number | undefined {
  const exhausted = headers['anthropic-ratelimit-unified-status'] === 'rejected';
  const untilReset = exhausted ? Number(headers['anthropic-ratelimit-unified-reset']) * 1000 - now : 0;
  return [Number(headers['retry-after']) * 1000, untilReset].find((wait) => wait > 0);
}
