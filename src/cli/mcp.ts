import { serveMcp } from '../mcp/server.ts';
import type { Terminal } from './terminal.ts';

export async function mcpCommand(terminal: Terminal): Promise<void> {
  serveMcp(terminal.operation.signal);
}
