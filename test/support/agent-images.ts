import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { KINDS } from '../../src/agent/kinds/kinds.ts';
import type { AgentKindName } from '../../src/project/agent-kinds.ts';
import { NODE_FULL } from './compose.ts';
import type { Folder } from './folder.ts';
import { TEST_CACHE } from './paths.ts';
import { succeeded } from './process.ts';

/** Where each program is in its package. */
const PROGRAMS: Record<AgentKindName, string> = {
  claude: 'claude',
  codex: `vendor/${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-unknown-linux-musl/bin/codex`,
  gemini: 'bundle/gemini.js',
  opencode: 'bin/opencode',
};

/**
 * The name of an image with a real agent, for `agent.image`. All test files share it, as it
 * takes seconds to build. For `agent.command` and `agent exec`, `NODE_FULL` itself will do.
 */
export async function agentImage(folder: Folder, name: AgentKindName = 'claude'): Promise<string> {
  const { id, title, program, install } = KINDS[name];
  const image = `ktrdr-test-${id}:${install?.version}`;
  if (await folder.docker('image', 'ls', '--quiet', image)) return image;

  const context = join(TEST_CACHE, `${id}-${install?.version}`);
  if (!existsSync(context)) throw new Error(`${title} isn't fetched. Run the tests with 'npm test -- PATH'.`);
  const args = ['build', '--quiet', '--tag', image, '--file', '-', context];
  const input = `FROM ${NODE_FULL}\nCOPY . /opt/agent\nRUN ln -s /opt/agent/${PROGRAMS[name]} /usr/local/bin/${program}\n`;
  succeeded(await folder.run('docker', args, { input }), ['docker', ...args]);
  return image;
}
