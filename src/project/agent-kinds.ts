/** The values of `agent.kind` and `--agent`. The first is the default. `--help` loads this file, so it imports nothing. */
export const AGENT_KINDS = ['claude', 'codex', 'gemini', 'opencode'] as const;

export type AgentKindName = (typeof AGENT_KINDS)[number];
