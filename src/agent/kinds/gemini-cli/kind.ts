import * as z from 'zod';
import { gemini } from '../../models/gemini.ts';
import { maybe } from '../../models/model-api.ts';
import {
  type Emit,
  flags,
  type Kind,
  type Listener,
  noResult,
  parseLine,
  type Report,
  textEvent,
  toolEvent,
  variablesMatching,
} from '../kind.ts';

const events = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), role: z.literal('assistant'), content: z.string() }),
  z.object({
    type: z.literal('tool_use'),
    tool_name: z.string(),
    parameters: maybe(z.record(z.string(), z.unknown())),
  }),
  z.object({
    type: z.literal('result'),
    status: z.string(),
    error: maybe(z.object({ message: z.string() })),
  }),
]);

export const geminiCli: Kind = {
  id: 'gemini-cli',
  title: 'Gemini CLI',
  program: 'gemini',
  install: { name: '@google/gemini-cli', version: '0.72.0' },
  apis: [gemini],

  configure: ({ briefing, hostEnv, maySearch }) => ({
    env: {
      ...variablesMatching(/^GEMINI_MODEL$/, hostEnv),
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
      // It would start itself a second time, only to raise its memory limit.
      GEMINI_CLI_NO_RELAUNCH: 'true',
    },
    files: {
      '.gemini/GEMINI.md': briefing,
      '.gemini/settings.json': {
        security: { auth: { selectedType: 'gemini-api-key' } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        // Its usual fetch is made by the provider. This one goes through the container's proxy.
        experimental: { directWebFetch: !maySearch },
        tools: { exclude: maySearch ? [] : ['google_web_search'] },
      },
    },
  }),
  argv: ({ model }) => ['gemini', '--yolo', '--output-format=stream-json', ...flags({ model })],
  listen,
};

function listen(emit: Emit): Listener {
  /** Its text comes in fragments. These are the ones since the last tool call. */
  let said = '';
  let result: Report | undefined;
  return {
    get hasAnswered() {
      return result !== undefined;
    },
    stdout(line) {
      const event = parseLine(events, line);
      if (!event) return;
      if (event.type === 'message') return void (said += event.content);
      if (said.trim()) emit(textEvent(said.trim()));
      if (event.type === 'tool_use') emit(toolEvent(event.tool_name, event.parameters));
      else
        result ??= {
          outcome: event.status === 'success' ? 'success' : 'error',
          text: event.error?.message ?? said.trim(),
        };
      said = '';
    },
    report: (exit) => result ?? noResult(geminiCli.title, exit),
  };
}
