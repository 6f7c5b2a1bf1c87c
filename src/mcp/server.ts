import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import manifest from '../../package.json' with { type: 'json' };
import { addInspectionTools } from './inspection.ts';
import { addLifecycleTools } from './lifecycle.ts';

const INSTRUCTIONS =
  "A sandbox is a git worktree with its own running copy of the project's Docker Compose stack: its own ports, volumes and images. " +
  'Create one for a branch, edit the files under its path, and reach its services at the URLs that status returns.';

/** Serves on stdin and stdout until stdin ends or the signal aborts. */
export function serveMcp(signal: AbortSignal): void {
  const serving = serveStdio(() => {
    const server = new McpServer(
      { name: 'ktrdr', version: manifest.version },
      { instructions: INSTRUCTIONS },
    );
    addLifecycleTools(server);
    addInspectionTools(server);
    return server;
  });
  signal.addEventListener('abort', () => void serving.close());
}
