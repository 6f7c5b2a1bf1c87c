import type { Command } from 'commander';
import { define, positiveNumber, wholeNumber } from '../define.ts';
import { registerSnapshot } from '../snapshot/index.ts';

export function addSandboxVerbs(sandbox: Command): void {
  define(sandbox, 'create <name>', {
    description: 'Create a sandbox: a git worktree with its own ports and data',
    examples: ['ktrdr sandbox create my-feature --up', 'ktrdr sandbox create review -b feature/ABC-12'],
    load: async () => (await import('./lifecycle.ts')).createCommand,
  })
    .option(
      '-b, --branch <branch>',
      'check out this branch, or create it (default: one named after the sandbox)',
    )
    .option('-s, --slot <slot>', 'use this port slot (default: the first free one)', wholeNumber)
    .option('--base <ref>', 'start a new branch here (default: HEAD)')
    .option('--data-from <source>', 'copy the data of main, a snapshot or another sandbox')
    .option('--up', 'start it too');

  define(sandbox, 'init', {
    description: 'Adopt this clone or worktree as a sandbox, or move a sandbox to another slot',
    examples: ['ktrdr sandbox init --name my-clone', 'ktrdr sandbox init --slot 4'],
    onSandbox: true,
    load: async () => (await import('./lifecycle.ts')).initCommand,
  })
    .option('-n, --name <name>', "its name (default: the folder's)")
    .option('-s, --slot <slot>', 'use this port slot', wholeNumber);

  define(sandbox, 'up', {
    description: 'Start the stack, and wait until it serves',
    examples: ['ktrdr sandbox up', 'ktrdr sandbox up --build --timeout 300'],
    onSandbox: true,
    load: async () => (await import('./lifecycle.ts')).upCommand,
  })
    .option('--no-wait', "don't wait for the Startability Gate")
    .option('--build', 'rebuild images')
    .option('--trust-stack-changes', 'apply changes and symlinks that an agent may have made')
    .option('--timeout <seconds>', 'how long the gate waits (default: 120)', positiveNumber);

  define(sandbox, 'down', {
    description: 'Stop the stack, and keep its data',
    examples: ['ktrdr sandbox down', 'ktrdr sandbox down --volumes'],
    onSandbox: true,
    load: async () => (await import('./lifecycle.ts')).downCommand,
  }).option('-v, --volumes', 'also remove its volumes');

  define(sandbox, 'destroy [name]', {
    description: 'Remove a sandbox. Uncommitted work is rescued first, and the branch is kept',
    examples: ['ktrdr sandbox destroy', 'ktrdr sandbox destroy my-feature --force'],
    onSandbox: true,
    load: async () => (await import('./destroy.ts')).destroyCommand,
  })
    .option('--keep-worktree', "don't delete the folder")
    .option('-f, --force', "don't ask");

  define(sandbox, 'list', {
    description: "List every project's sandboxes",
    examples: ['ktrdr sandbox list', 'ktrdr sandbox list --json'],
    load: async () => (await import('./status.ts')).listCommand,
  });

  define(sandbox, 'status', {
    description: "Show each service's state, health and URL",
    examples: ['ktrdr sandbox status', 'ktrdr sandbox status --sandbox my-feature'],
    onSandbox: true,
    load: async () => (await import('./status.ts')).statusCommand,
  });

  define(sandbox, 'logs [services...]', {
    description: "Show the services' logs",
    examples: ['ktrdr sandbox logs', 'ktrdr sandbox logs api worker -f -n 20'],
    onSandbox: true,
    load: async () => (await import('./services.ts')).logsCommand,
  })
    .option('-f, --follow', 'keep printing new lines')
    .option('-n, --tail <lines>', 'start with this many lines of each', wholeNumber);

  define(sandbox, 'env', {
    description: "Print the sandbox's variables as shell commands",
    examples: ['eval "$(ktrdr sandbox env)"', 'ktrdr sandbox env --json'],
    onSandbox: true,
    load: async () => (await import('./env.ts')).envCommand,
  });

  define(sandbox, 'open [service]', {
    description: 'Open a service in the browser (default: the main service)',
    examples: ['ktrdr sandbox open', 'ktrdr sandbox open grafana'],
    onSandbox: true,
    load: async () => (await import('./services.ts')).openCommand,
  });

  const passThrough = { onSandbox: true, json: false };
  define(sandbox, 'shell [service]', {
    ...passThrough,
    description: 'Open a shell in a service (default: the main service)',
    examples: ['ktrdr sandbox shell', 'ktrdr sandbox shell db'],
    load: async () => (await import('./exec.ts')).shellCommand,
  });

  define(sandbox, 'exec <service> <command...>', {
    ...passThrough,
    description: 'Run a command in a service',
    examples: ['ktrdr sandbox exec db -- psql -U postgres'],
    load: async () => (await import('./exec.ts')).execCommand,
  });

  define(sandbox, 'run <command...>', {
    ...passThrough,
    description: "Run a command on this machine, with the sandbox's variables",
    examples: ['ktrdr sandbox run -- npm test'],
    load: async () => (await import('./exec.ts')).runCommand,
  });

  define(sandbox, 'compose <args...>', {
    ...passThrough,
    description: 'Run docker compose on this sandbox',
    examples: ['ktrdr sandbox compose -- restart api'],
    load: async () => (await import('./exec.ts')).composeCommand,
  });

  registerSnapshot(sandbox);

  define(sandbox, 'prune', {
    description: 'Remove what deleted sandboxes left in Docker and git',
    examples: ['ktrdr sandbox prune --dry-run', 'ktrdr sandbox prune --force'],
    load: async () => (await import('./destroy.ts')).pruneCommand,
  })
    .option('--dry-run', 'show what would be removed, and remove nothing')
    .option('-f, --force', "don't ask");

  define(sandbox, 'init-shared', {
    description: 'Create the data, models and strategies folders that all sandboxes share',
    examples: ['ktrdr sandbox init-shared', 'ktrdr sandbox init-shared --from ~/dev/ktrdr'],
    load: async () => (await import('./lifecycle.ts')).initSharedCommand,
  }).option('--from <folder>', 'copy them from this checkout');
}
