import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import type { AgentStartOptions } from '../../agent/types.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { hasCode, KtrdrError } from '../../system/errors.ts';
import { currentSandbox } from '../sandbox/current.ts';
import type { Terminal } from '../terminal.ts';

/** Runs `work` in the sandbox's agent container, and then puts the agent's commits on the branch. */
export async function withAgent<T>(
  terminal: Terminal,
  options: AgentStartOptions,
  work: (agent: CodingAgentContainer, sandbox: Sandbox) => Promise<T>,
): Promise<{ result: T; commit: string | undefined }> {
  const sandbox = await currentSandbox(terminal);
  const agent = await CodingAgentContainer.start(sandbox, { ...terminal.operation, ...options });
  try {
    const result = await work(agent, sandbox);
    return { result, commit: await advance(terminal, agent) };
  } finally {
    await agent.stop();
  }
}

async function advance(terminal: Terminal, agent: CodingAgentContainer): Promise<string | undefined> {
  try {
    const commit = await agent.git.advance();
    if (commit) terminal.log(`✓ The branch has the agent's commits, up to ${commit.slice(0, 7)}`, 'green');
    return commit;
  } catch (error) {
    // The commits are safe in their ref, and the exit status belongs to the command that ran.
    const held = hasCode(error, 'branch-moved', 'history-rewritten', 'nested-repository');
    if (!held || !(error instanceof KtrdrError)) throw error;
    terminal.show({
      type: 'notice',
      code: error.code,
      subject: 'branch',
      message: error.message,
      hint: error.hint,
    });
    return undefined;
  }
}
