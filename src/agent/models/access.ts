import { KtrdrError } from '../../system/errors.ts';
import type { Credential, ModelApi } from './model-api.ts';

/** Where a model API is, and how the user signs in to it. */
export interface ModelAccess {
  api: ModelApi;
  baseUrl: URL;
  credential?: Credential;
  /** Added to each request, the credential included. */
  headers: Record<string, string>;
  /** It has a credential, or an address of the user's own, where a local server may need none. */
  isConfigured: boolean;
}

export function modelAccess(api: ModelApi, env: NodeJS.ProcessEnv): ModelAccess {
  const ownUrl = env[api.baseUrlVariable];
  const baseUrl = URL.parse(ownUrl || api.defaultBaseUrl);
  if (!baseUrl || !['http:', 'https:'].includes(baseUrl.protocol)) {
    const hint = `Give it a URL such as https://gateway.example.com${api.basePath}, or unset it.`;
    throw new KtrdrError('bad-base-url', `${api.baseUrlVariable} is not an http or https URL`, { hint });
  }
  const credential = api.credentialVariables
    .map((variable) => ({ variable, secret: env[variable]?.trim() ?? '' }))
    .find(({ secret }) => secret);
  if (credential && !/^[ -~]+$/.test(credential.secret)) {
    const message = `${credential.variable} contains a line break or another character that no credential has`;
    throw new KtrdrError('credential-rejected', message, { hint: credentialHint([api]) });
  }
  const headers = { ...(credential && api.credentialHeaders(credential)), ...api.userHeaders?.(env) };
  const isConfigured = Boolean(credential) || baseUrl.origin !== new URL(api.defaultBaseUrl).origin;
  return { api, baseUrl, credential, headers, isConfigured };
}

export function credentialHint(apis: readonly ModelApi[]): string {
  const variables = apis.flatMap(({ credentialVariables }) => credentialVariables);
  return `Export a valid ${new Intl.ListFormat('en', { type: 'disjunction' }).format(variables)}. It stays outside the container.`;
}
