// Every command passes through here, so the code for hosts is loaded only if one may be concerned.
import type { Command } from 'commander';
import { hasHosts } from '../../remote/record/host.ts';
import { servedHost } from '../../system/worker.ts';
import type { Terminal } from '../terminal.ts';

export async function ranOnHost(terminal: Terminal, command: Command): Promise<boolean> {
  const isAsked = command.getOptionValue('host') !== undefined && servedHost() === null;
  return (isAsked || hasHosts()) && (await import('./route.ts')).runOnHost(terminal, command);
}
