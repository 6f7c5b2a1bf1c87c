import { CodingAgentContainer } from '../../../src/agent/coding-agent.ts';
import type { AgentStartOptions } from '../../../src/agent/types.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { basePort, type Files, type Folder, NODE_FULL, type World, webService } from '../../support/index.ts';

/** A project with one web service, whose agent runs its prompt as a shell script. */
export function scriptedProject(world: World, name: string, agent: object = {}, files: Files = {}) {
  const compose = { services: { web: webService(basePort()) } };
  const settings = { agent: { image: NODE_FULL, command: ['sh'], ...agent } };
  return world.project(
    { 'compose.yaml': compose, 'ktrdr.yaml': settings, 'index.html': 'Hello', ...files },
    name,
  );
}

/** Needs `world.enter()`. */
export async function startAgent(
  sandbox: Folder,
  options?: AgentStartOptions,
): Promise<CodingAgentContainer> {
  return CodingAgentContainer.start(await findSandbox({ cwd: sandbox.path }), options);
}

/** The output of a command that must succeed. */
export async function inside(agent: CodingAgentContainer, command: string): Promise<string> {
  const { status, output } = await agent.exec(command);
  if (status !== 0) throw new Error(`${command} exited ${status}:\n${output}`);
  return output.trim();
}

export function agentContainers(folder: Folder, id: string): Promise<string> {
  return folder.docker('ps', '--all', '--quiet', `--filter=name=ktrdr-coding-agent-${id}`);
}
