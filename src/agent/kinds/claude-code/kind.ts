import { INSIDE } from '../../container/mounts.ts';
import { anthropic } from '../../models/anthropic.ts';
import { flags, type Kind, STAND_IN_KEY, variablesMatching } from '../kind.ts';
import { ClaudeListener } from './listener.ts';

const FORWARDED_VARIABLES =
  /^(ANTHROPIC_(\w+_)?MODEL|CLAUDE_CODE_(MAX_RETRIES|MAX_OUTPUT_TOKENS|SUBAGENT_MODEL))$/;

export const claudeCode: Kind = {
  id: 'claude-code',
  title: 'Claude Code',
  program: 'claude',
  install: { name: '@anthropic-ai/claude-code', version: '2.1.358' },
  apis: [anthropic],
  supports: ['maxTurns', 'schema'],

  configure: ({ hostEnv, maySearch }) => ({
    env: {
      ...variablesMatching(FORWARDED_VARIABLES, hostEnv),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      // Without it, it won't skip its permission prompts as root, which is who we are under rootless Docker.
      IS_SANDBOX: '1',
    },
    files: {
      '.claude.json': {
        hasCompletedOnboarding: true,
        projects: { [INSIDE.workspace]: { hasTrustDialogAccepted: true } },
        customApiKeyResponses: { approved: [STAND_IN_KEY] },
      },
      '.claude/settings.json': {
        // WebFetch would first ask Anthropic's own host about the domain, and fail even for an allowed one.
        skipWebFetchPreflight: true,
        permissions: { deny: maySearch ? [] : ['WebSearch'] },
      },
    },
  }),

  argv: ({ model, maxTurns, schema }, { briefing }) => [
    'claude',
    '--print',
    '--output-format=stream-json',
    '--verbose',
    // The container is what confines it, and nobody is there to answer prompts.
    '--dangerously-skip-permissions',
    ...flags({
      'append-system-prompt': briefing,
      model,
      'max-turns': maxTurns,
      'json-schema': schema && JSON.stringify(schema),
    }),
  ],
  listen: (emit) => new ClaudeListener(emit),
};
