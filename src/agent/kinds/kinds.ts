import { AGENT_KINDS, type AgentKindName } from '../../project/agent-kinds.ts';
import type { Settings } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import { credentialHint, type ModelAccess, modelAccess } from '../models/access.ts';
import { claudeCode } from './claude-code/kind.ts';
import { codex } from './codex/kind.ts';
import { commandKind } from './command/kind.ts';
import { geminiCli } from './gemini-cli/kind.ts';
import type { Kind } from './kind.ts';
import { opencode } from './opencode/kind.ts';

export const KINDS: Record<AgentKindName, Kind> = { claude: claudeCode, codex, gemini: geminiCli, opencode };

export const DEFAULT_KIND = KINDS[AGENT_KINDS[0]];

/** `name` overrides the settings, `agent.command` included. */
export function chooseKind({ kind, command }: Partial<Settings['agent']>, name?: AgentKindName): Kind {
  if (!name && command) return commandKind(command);
  const chosen = name ?? kind ?? AGENT_KINDS[0];
  if (AGENT_KINDS.includes(chosen)) return KINDS[chosen];
  throw new KtrdrError('usage', `There is no agent named ${chosen}`, {
    hint: `Choose one of ${AGENT_KINDS.join(', ')}.`,
  });
}

export function accessOf({ apis }: Kind, env: NodeJS.ProcessEnv): ModelAccess[] {
  return apis.map((api) => modelAccess(api, env));
}

/** `agent.command` may need no model. */
export function assertConfigured(kind: Kind, access: readonly ModelAccess[]): void {
  if (kind.id === 'command' || access.some(({ isConfigured }) => isConfigured)) return;
  throw new KtrdrError('credential-missing', `${kind.title} has no credential`, {
    hint: credentialHint(kind.apis),
  });
}

/** Each agent has an image of its own, as each is hundreds of megabytes. They share all other layers. */
export function defaultImage(kind: Kind): string {
  const suffix = kind === DEFAULT_KIND || !kind.install ? '' : `-${kind.program}`;
  return `ktrdr-coding-agent${suffix}`;
}
