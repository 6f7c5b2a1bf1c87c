import type * as z from 'zod';
import type { RunResult } from '../../system/process.ts';
import { parseObject } from '../../system/state-file.ts';
import type { ModelApi } from '../models/model-api.ts';
import type { AgentEvent, AgentResult, AgentRunOptions, CodingAgent } from '../types.ts';

/** How to install and start one agent, and how to read its output. Cost, limits and API errors are the gateway's. */
export interface Kind {
  id: CodingAgent['adapter'];
  title: string;
  /** What the image must have. */
  program: string;
  /** The npm package for the default image, at the release that the tests run. */
  install?: { name: string; version: string };
  /** The model APIs that it may call. */
  apis: readonly ModelApi[];
  /** The options of a run that the program itself obeys, besides `model`. */
  supports?: readonly ('maxTurns' | 'schema')[];
  /** Makes it ready to use, in `agent shell` too, with no questions and no calls to its maker. */
  configure(place: Place): Configuration;
  /** The prompt goes to its stdin. */
  argv(options: AgentRunOptions, place: Place): string[];
  listen(emit: Emit): Listener;
}

/** What an agent finds in its container. */
export interface Place {
  /** What it should know about the container, whatever its task. */
  briefing: string;
  /** The gateway's base URL for each API that the user has configured. */
  baseUrls: Partial<Record<ModelApi['id'], string>>;
  /** Whether the gateway lets the provider search the web. */
  maySearch: boolean;
  hostEnv: NodeJS.ProcessEnv;
}

export interface Configuration {
  env?: Record<string, string>;
  /** By their path in the home folder. An object is written as JSON. */
  files?: Record<string, string | object>;
}

export type Emit = (event: AgentEvent) => void;

/** Follows one run's output. */
export interface Listener {
  /** It has printed its result, and should now exit. */
  readonly hasAnswered: boolean;
  stdout(line: string): void;
  stderr?(line: string): void;
  report(exit: RunResult): Report;
}

export type Report = Pick<AgentResult, 'outcome' | 'text' | 'structured' | 'turns'>;

/** What the container has in place of each credential. */
export const STAND_IN_KEY = 'added-by-ktrdr';
/** An event of an agent's output is one line, and may contain a large file. */
export const MAX_LINE_CHARS = 8 * 1024 * 1024;
const SHOWN_CHARS = 2000;
/** The inputs that say most about a tool call, best first. */
const DETAIL_INPUTS = ['command', 'file_path', 'filePath', 'pattern', 'url', 'query', 'description'];

/** Undefined for a line that is damaged, or isn't one of these events. */
export function parseLine<T>(events: z.ZodType<T>, line: string): T | undefined {
  const value = line.startsWith('{') ? parseObject(line) : undefined;
  return value && events.safeParse(value).data;
}

export function textEvent(text: string): AgentEvent {
  return { type: 'agent-text', text: clip(text) };
}

export function toolEvent(tool: string, input: Record<string, unknown> = {}): AgentEvent {
  const detail = DETAIL_INPUTS.map((key) => input[key]).find((value) => typeof value === 'string') ?? '';
  return { type: 'agent-tool', tool, detail: clip(detail, 200).replace(/\s+/g, ' ') };
}

export function noResult(title: string, { status, stderr }: RunResult): Report {
  return {
    outcome: 'error',
    text: `${title} ended with status ${status} and no result\n${stderr.slice(-4000)}`.trim(),
  };
}

/** Text short enough to show as progress. */
export function clip(text: string, limit = SHOWN_CHARS): string {
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}

/** `--name=value` for each value that is set. */
export function flags(values: Record<string, string | number | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
}

export function variablesMatching(pattern: RegExp, env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && pattern.test(name) ? [[name, value]] : [])),
  );
}
