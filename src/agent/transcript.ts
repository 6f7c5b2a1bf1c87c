import { createReadStream, existsSync } from 'node:fs';
import { claudeCodeAdapter } from './adapters/claude-code.ts';
import { LineSplitter } from './line-splitter.ts';
import type { AgentResult } from './types.ts';

/** What Claude Code had spent by the end of a transcript, which may stop anywhere. */
export async function spentIn(transcriptPath: string): Promise<Pick<AgentResult, 'costUsd' | 'tokens'>> {
  if (!existsSync(transcriptPath)) return {};
  const listener = claudeCodeAdapter('').listen(() => {});
  const lines = new LineSplitter((line) => listener.stdout(line));
  for await (const chunk of createReadStream(transcriptPath)) lines.write(chunk);
  lines.end();
  const { costUsd, tokens } = listener.report({ status: 0, stdout: '', stderr: '' });
  return { costUsd, tokens };
}
