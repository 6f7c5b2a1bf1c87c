// What a sandbox's own commands need to know of its coding agent.
import { lockHolder } from '../../system/lock.ts';
import { statePath } from './sandbox.ts';

/** The lock that is held for as long as the sandbox's coding agent container runs. */
export function agentLockName(id: string): string {
  return `agent-${id}`;
}

/** The ktrdr process that runs an agent in the sandbox now. */
export function agentProcess(id: string): number | undefined {
  return lockHolder(agentLockName(id));
}

/** The lock that is held while the agent's container runs any command. */
export function agentActiveLockName(id: string): string {
  return `active-agent-${id}`;
}

export function isAgentActive(id: string): boolean {
  return lockHolder(agentActiveLockName(id)) !== undefined;
}

/** While this lock is held, no one else starts a container of the sandbox, or a command of its agent. */
export function writersLockName(id: string): string {
  return `writers-${id}`;
}

/** It is made before an agent first gets the sandbox's folder, and stays until `destroy`. */
export function agentFolder(id: string): string {
  return statePath(id, 'agent');
}
