import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import type { AgentTokens } from '../types.ts';
import type { Reach } from './reach.ts';

export type Json = Record<string, unknown>;

/** One provider's HTTP API: all that the gateway must know to guard it and to meter it. */
export interface ModelApi {
  /** Also its id in the price list. */
  id: 'anthropic' | 'openai' | 'google';
  baseUrlVariable: string;
  defaultBaseUrl: string;
  /** The start of each route, which by this API's convention is part of the base URL. */
  basePath: string;
  /** In order of preference. */
  credentialVariables: readonly [string, ...string[]];
  credentialHeaders(credential: Credential): Record<string, string>;
  /** The other headers that the user's variables ask for. They may be secret too. */
  userHeaders?(env: NodeJS.ProcessEnv): Record<string, string>;
  /** The agent's headers that are passed on, besides the standard ones. */
  passedHeaders: RegExp;

  /** `METHOD /path` of the calls that use tokens. */
  paidRoutes: RegExp;
  /** The only others. A credential also grants access to files, batches and the account. */
  freeRoutes: RegExp;
  modelOf(path: string, body: Json): string;
  /** What a request asks the provider to reach on the agent's behalf. */
  reaches(body: Json): Reach[];
  /** The request, changed so that its response reports usage. */
  askingForUsage?(path: string, body: Json): Json;

  /** Reads a whole response, or one event of a stream. Counts are totals so far. */
  usageIn(event: Json): Partial<Usage> | undefined;
  /** Matches an error that only a payment or a higher limit can end. */
  spendingCap: RegExp;
  /** Matches an error about the credential that lacks the usual status. */
  badCredential?: RegExp;
  /** The delay that an error gives in a place other than `Retry-After`. */
  retryAfterMs(headers: IncomingHttpHeaders, error: string, now: number): number | undefined;
}

export interface Credential {
  variable: string;
  secret: string;
}

/** What one call used. `input` leaves out the cached tokens, and `output` includes reasoning. */
export interface Usage extends AgentTokens {
  /** The part of `cacheWrite` that went to the one-hour cache, which costs more. */
  cacheWriteHour: number;
  webSearches: number;
}

/** An odd value in one field must not invalidate the others. */
export function maybe<T extends z.ZodType>(type: T): z.ZodCatch<z.ZodOptional<T>> {
  return type.optional().catch(undefined);
}

export const count = maybe(z.number().nonnegative());

export function modelInBody(_path: string, { model }: Json): string {
  return typeof model === 'string' ? model : '';
}
