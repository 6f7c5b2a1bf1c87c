import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import { type AgentImageOptions, buildAgentImage } from '../../agent/container/image.ts';
import type { AgentStartOptions } from '../../agent/types.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { explain, hasCode } from '../../system/errors.ts';
import { notice, type ProgressEvent } from '../../system/operation.ts';
import { attach, hasTerminal } from '../attach.ts';
import { currentSandbox } from '../sandbox/current.ts';
import type { Terminal } from '../terminal.ts';

export async function execCommand(terminal: Terminal, command: string[]): Promise<void> {
  const tty = hasTerminal();
  // While a program has the terminal, a notice would garble its screen.
  let postponed: ProgressEvent[] | undefined;
  const onEvent = (event: ProgressEvent) => (postponed ? postponed.push(event) : terminal.show(event));

  await withAgent(terminal, { onEvent }, async (agent) => {
    if (tty) postponed = [];
    try {
      // Through a shell, so that a missing program exits 127 on every engine.
      await agent.interact(['sh', '-c', 'exec "$@"', 'ktrdr', ...command], tty, attach);
    } finally {
      for (const event of postponed ?? []) terminal.show(event);
      postponed = undefined;
    }
  });
}

const BASH_OR_SH = 'if command -v bash >/dev/null; then exec bash; else exec sh; fi';

export async function shellCommand(terminal: Terminal): Promise<void> {
  if (terminal.interactive) {
    terminal.log("Try 'claude' or 'stack status'. Commits reach the sandbox's branch when you exit.", 'dim');
  }
  await execCommand(terminal, ['sh', '-c', BASH_OR_SH]);
}

export async function buildCommand(terminal: Terminal, options: AgentImageOptions): Promise<void> {
  const image = await buildAgentImage({ ...options, ...terminal.operation });
  terminal.result({ image }, () => [`✓ Built ${image}`]);
}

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
    if (!hasCode(error, 'branch-moved', 'history-rewritten', 'nested-repository')) throw error;
    const { code, message, hint } = explain(error);
    notice(terminal.operation, { code, subject: 'branch', message, hint });
    return undefined;
  }
}
