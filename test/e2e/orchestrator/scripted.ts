import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import {
  basePort,
  type Files,
  type Folder,
  NODE_FULL,
  type Project,
  testWorld,
  webService,
} from '../../support/index.ts';

// Keeps its prompt in /tmp/prompt, and runs the first line of it that starts with "$ ".
const AGENT = `eval "$(tee /tmp/prompt | sed -n 's/^[$] //p' | sed -n 1p)"`;

/** A project with one web server, and an agent that does what each task's shell line says. */
export function scriptedProject(files: Files, settings: object = {}, world = testWorld()): Promise<Project> {
  return world.project({
    'compose.yaml': { services: { web: webService(basePort()) } },
    'index.html': 'hello',
    'ktrdr.yaml': { agent: { image: NODE_FULL, command: ['sh', '-c', AGENT] }, ...settings },
    ...files,
  });
}

export function planOf(...commands: string[]): string {
  return commands
    .map((command, index) => `## Task ${index + 1}: Step ${index + 1}\n\n$ ${command}\n`)
    .join('\n');
}

/** Runs `ktrdr orchestrator`, which must end with this status. */
export async function orchestrate(
  folder: Folder,
  status: number,
  ...args: string[]
): Promise<RunSummary & { stderr: string }> {
  const result = await folder.ktrdr(['orchestrator', ...args, '--json']);
  if (result.status !== status)
    throw new Error(`It exited ${result.status}:\n${result.stderr}${result.stdout}`);
  return { ...(result.json as RunSummary), stderr: result.stderr };
}

export function promptOf(run: RunSummary, task: string, attempt: number): string {
  return readFileSync(join(run.transcripts, `${task}-attempt-${attempt}.prompt.md`), 'utf8');
}
