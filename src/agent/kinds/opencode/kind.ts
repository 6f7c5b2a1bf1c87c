import * as z from 'zod';
import { INSIDE } from '../../container/mounts.ts';
import { anthropic } from '../../models/anthropic.ts';
import { gemini } from '../../models/gemini.ts';
import { maybe } from '../../models/model-api.ts';
import { openai } from '../../models/openai.ts';
import {
  type Emit,
  flags,
  type Kind,
  type Listener,
  noResult,
  type Place,
  parseLine,
  STAND_IN_KEY,
  textEvent,
  toolEvent,
} from '../kind.ts';

const CONFIG_FOLDER = '.config/opencode';

const toolCall = z.object({
  tool: z.string(),
  state: z.object({ input: maybe(z.record(z.string(), z.unknown())) }),
});
const events = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), part: z.object({ text: z.string() }) }),
  z.object({ type: z.literal('tool_use'), part: toolCall }),
  z.object({ type: z.literal('error'), error: maybe(z.object({ data: z.object({ message: z.string() }) })) }),
]);

export const opencode: Kind = {
  id: 'opencode',
  title: 'OpenCode',
  program: 'opencode',
  install: { name: 'opencode-ai', version: '1.19.5' },
  // A subscription's token is for its provider's own agent only.
  apis: [
    { ...anthropic, credentialVariables: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY'] },
    openai,
    gemini,
  ],

  configure: (place) => ({
    env: {
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    },
    files: {
      [`${CONFIG_FOLDER}/opencode.json`]: config(place),
      [`${CONFIG_FOLDER}/ktrdr.md`]: place.briefing,
      // It installs its plugin library from npm at each start, unless that seems to be there.
      [`${CONFIG_FOLDER}/node_modules/.keep`]: '',
      [`${CONFIG_FOLDER}/package-lock.json`]: {
        packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } },
      },
    },
  }),

  argv({ model }) {
    // It knows only the models of its own list, and those that are declared.
    const [, provider, name = ''] = /^([^/]+)\/(.+)/.exec(model ?? '') ?? [];
    const declared = provider ? { provider: { [provider]: { models: { [name]: {} } } } } : {};
    // With a title, it doesn't pay a model to think of one.
    const run = ['opencode', 'run', '--format=json', '--auto', '--pure', ...flags({ title: 'ktrdr', model })];
    return ['env', `OPENCODE_CONFIG_CONTENT=${JSON.stringify(declared)}`, ...run];
  },
  listen,
};

function config({ baseUrls }: Place): object {
  const at = (baseURL: string) => ({ options: { baseURL, apiKey: STAND_IN_KEY } });
  const provider = {
    ...(baseUrls.anthropic && { anthropic: at(`${baseUrls.anthropic}/v1`) }),
    ...(baseUrls.google && { google: at(`${baseUrls.google}/v1beta`) }),
    ...(baseUrls.openai && {
      openai: at(baseUrls.openai),
      // The same address by Chat Completions, which is all that some servers have.
      local: { npm: '@ai-sdk/openai-compatible', ...at(baseUrls.openai) },
    }),
  };
  const instructions = [`${INSIDE.home}/${CONFIG_FOLDER}/ktrdr.md`];
  return { provider, enabled_providers: Object.keys(provider), instructions, share: 'disabled' };
}

/** It prints no result, so its exit is its answer. */
function listen(emit: Emit): Listener {
  let said: string | undefined;
  let error: string | undefined;
  return {
    hasAnswered: false,
    stdout(line) {
      const event = parseLine(events, line);
      if (event?.type === 'text') emit(textEvent((said = event.part.text)));
      if (event?.type === 'tool_use') emit(toolEvent(event.part.tool, event.part.state.input));
      if (event?.type === 'error') error = event.error?.data.message ?? 'OpenCode reported an error';
    },
    report(exit) {
      if (error) return { outcome: 'error', text: error };
      return exit.status === 0 ? { outcome: 'success', text: said ?? '' } : noResult(opencode.title, exit);
    },
  };
}
