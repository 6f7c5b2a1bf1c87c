import * as z from 'zod';
import { INSIDE } from '../../container/mounts.ts';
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
  type Report,
  textEvent,
  toolEvent,
} from '../kind.ts';

const item = z.object({
  type: z.string(),
  text: maybe(z.string()),
  command: maybe(z.string()),
  changes: maybe(z.array(z.object({ path: z.string() }))),
});
const events = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['item.started', 'item.completed']), item }),
  z.object({ type: z.literal('turn.completed') }),
  z.object({ type: z.literal('turn.failed'), error: maybe(z.object({ message: z.string() })) }),
]);

export const codex: Kind = {
  id: 'codex',
  title: 'Codex',
  program: 'codex',
  install: { name: '@openai/codex', version: '0.177.3' },
  apis: [openai],
  configure: (place) => ({ files: { '.codex/config.toml': configToml(place) } }),
  argv: ({ model }) => [
    'codex',
    'exec',
    '--json',
    '--dangerously-bypass-approvals-and-sandbox',
    ...flags({ model }),
    '-',
  ],
  listen,
};

/** Its own sandbox can't work without privileges, and the container is what confines it. A JSON string is valid TOML. */
function configToml({ briefing, baseUrls, maySearch }: Place): string {
  return `model_provider = "ktrdr"
developer_instructions = ${JSON.stringify(briefing)}
sandbox_mode = "danger-full-access"
web_search = "${maySearch ? 'live' : 'disabled'}"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false, image_generation = false, daemon_auto_start = false }
projects."${INSIDE.workspace}".trust_level = "trusted"

[model_providers.ktrdr]
name = "ktrdr"
base_url = "${baseUrls.openai ?? openai.defaultBaseUrl}"
env_key = "OPENAI_API_KEY"
`;
}

function listen(emit: Emit): Listener {
  let said = '';
  let result: Report | undefined;
  return {
    get hasAnswered() {
      return result !== undefined;
    },
    stdout(line) {
      const event = parseLine(events, line);
      if (event?.type === 'turn.completed') result = { outcome: 'success', text: said };
      if (event?.type === 'turn.failed') result = { outcome: 'error', text: event.error?.message ?? said };
      if (event?.type === 'item.started' && event.item.command) emit(toolEvent('Shell', event.item));
      if (event?.type !== 'item.completed') return;
      const { type, text = '', changes = [] } = event.item;
      if (type === 'agent_message') emit(textEvent((said = text)));
      for (const { path } of changes) emit(toolEvent('Edit', { file_path: path }));
    },
    report: (exit) => result ?? noResult(codex.title, exit),
  };
}
