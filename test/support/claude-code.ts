import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { NODE_FULL } from './compose.ts';
import type { Folder } from './folder.ts';
import { TEST_CACHE } from './paths.ts';
import { succeeded } from './process.ts';

export const CLAUDE_CODE_VERSION = '2.1.358';

/**
 * The name of an image with the real Claude Code, for `agent.image`. All test files share it, as it
 * takes seconds to build. For `agent.command` and `agent exec`, `NODE_FULL` itself will do.
 */
export async function claudeCodeImage(folder: Folder): Promise<string> {
  const image = `ktrdr-test-claude-code:${CLAUDE_CODE_VERSION}`;
  if (await folder.docker('image', 'ls', '--quiet', image)) return image;

  const context = join(TEST_CACHE, `claude-code-${CLAUDE_CODE_VERSION}`);
  if (!existsSync(context))
    throw new Error("Claude Code isn't fetched. Run the tests with 'npm test -- PATH'.");
  const args = ['build', '--quiet', '--tag', image, '--file', '-', context];
  const input = `FROM ${NODE_FULL}\nCOPY claude /usr/local/bin/claude\n`;
  succeeded(await folder.run('docker', args, { input }), ['docker', ...args]);
  return image;
}
