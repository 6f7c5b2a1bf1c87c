import { type AgentImageOptions, buildAgentImage } from '../../agent/container/image.ts';
import type { Terminal } from '../terminal.ts';

type Options = Pick<AgentImageOptions, 'tag' | 'base' | 'cache' | 'claudeCodeVersion'>;

export async function run(terminal: Terminal, options: Options): Promise<void> {
  const image = await buildAgentImage({ ...options, ...terminal.operation });
  terminal.result({ image }, () => [`✓ Built ${image}`]);
}
