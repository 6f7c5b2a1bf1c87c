import { type Command, Option } from 'commander';
import { define, defineOnSandbox, examples, positiveNumber, wholeNumber } from '../define.ts';

export function addSandboxVerbs(sandbox: Command): void {
  define(sandbox, 'create <name>', {
    description: 'Create a sandbox: a git worktree with its own ports and data',
    examples: ['ktrdr sandbox create my-feature --up', 'ktrdr sandbox create review -b feature/ABC-12'],
    live: true,
    load: async () => (await import('./create.ts')).createCommand,
  })
    .option(
      '-b, --branch <branch>',
      "check out this branch or origin/BRANCH, or create it (default: the branch of the sandbox's name, or a new one)",
    )
    .option('-s, --slot <slot>', 'use this port slot (default: the first free one)', wholeNumber)
    .option('--base <ref>', 'start a new branch here (default: HEAD)')
    .option('--data-from <source>', 'copy the data of main, a snapshot or another sandbox')
    .option('--host <name>', 'create it on this host')
    .option('--up', 'start it too')
    .option('--no-hooks', "don't run the project's hooks");

  defineOnSandbox(sandbox, 'init', {
    description: 'Adopt this clone or worktree as a sandbox, or move a sandbox to another slot',
    examples: ['ktrdr sandbox init --name my-clone --up', 'ktrdr sandbox init --slot 4'],
    live: true,
    load: async () => (await import('./init.ts')).initCommand,
  })
    .option('-n, --name <name>', "its name (default: the folder's)")
    .option('-s, --slot <slot>', 'use this port slot', wholeNumber)
    .option('--data-from <source>', 'copy the data of main, a snapshot or another sandbox')
    .option('--up', 'start it too');

  defineOnSandbox(sandbox, 'up [sandbox]', {
    description: 'Start the stack, and wait until it serves',
    examples: ['ktrdr sandbox up', 'ktrdr up my-feature --build --timeout 300'],
    live: true,
    load: async () => (await import('./lifecycle.ts')).upCommand,
  })
    .option('--no-wait', "don't wait for the Startability Gate")
    .option('--build', 'rebuild images')
    .option('--no-hooks', "don't run the project's hooks")
    .option('--trust-stack-changes', "approve an untrusted sandbox's changes to its stack")
    .option('--timeout <seconds>', 'how long the gate waits (default: 120)', positiveNumber);

  defineOnSandbox(sandbox, 'down [sandbox]', {
    description: 'Stop the stack, and keep its data',
    examples: ['ktrdr sandbox down', 'ktrdr sandbox down --volumes', 'ktrdr down --others'],
    live: true,
    load: async () => (await import('./lifecycle.ts')).downCommand,
  })
    .option('-v, --volumes', 'also remove its volumes')
    .addOption(
      new Option('--all', "stop all of this repository's sandboxes").conflicts(['volumes', 'others']),
    )
    .addOption(new Option('--others', 'stop all of them but this one').conflicts('volumes'));

  defineOnSandbox(sandbox, 'restart [services...]', {
    description:
      "Restart services as they are, and wait until they serve. Changed Compose files and variables need 'up'",
    examples: ['ktrdr sandbox restart', 'ktrdr sandbox restart api worker'],
    live: true,
    load: async () => (await import('./lifecycle.ts')).restartCommand,
  }).option('--timeout <seconds>', 'how long the gate waits (default: 120)', positiveNumber);

  defineOnSandbox(sandbox, 'sync [sandbox]', {
    description:
      "Bring changed .env and other copied files over from the main checkout. The sandbox's own edits stay",
    examples: ['ktrdr sandbox sync', 'ktrdr sandbox sync my-feature'],
    load: async () => (await import('./sync.ts')).syncCommand,
  });

  define(sandbox, 'use [name]', {
    description: "Give a sandbox the project's real ports too, for OAuth callbacks and bookmarks",
    examples: ['ktrdr sandbox use my-feature', 'ktrdr sandbox use --off'],
    load: async () => (await import('./use.ts')).useCommand,
  }).option('--off', 'free the real ports again');

  defineOnSandbox(sandbox, 'path [sandbox]', {
    description: "Print a sandbox's folder",
    examples: ['code "$(ktrdr sandbox path my-feature)"'],
    load: async () => (await import('./location.ts')).pathCommand,
  });

  defineOnSandbox(sandbox, 'destroy [names...]', {
    description: 'Remove sandboxes. Uncommitted work is rescued first, and their branches are kept',
    examples: ['ktrdr sandbox destroy', 'ktrdr sandbox destroy my-feature pr-123 --force'],
    live: true,
    load: async () => (await import('./destroy.ts')).destroyCommand,
  })
    .option('--keep-worktree', "don't delete the folder")
    .option('--no-hooks', "don't run the project's hooks")
    .option('-f, --force', "don't ask");

  defineOnSandbox(sandbox, 'trust', {
    description: 'Show what changed in an untrusted sandbox, and trust it again',
    examples: ['ktrdr sandbox trust', 'ktrdr sandbox trust --sandbox orchestrator-1'],
    load: async () => (await import('./trust.ts')).trustCommand,
  }).option('-f, --force', "don't ask");

  define(sandbox, 'list', {
    description: "List every project's sandboxes, this repository's first",
    examples: ['ktrdr sandbox list', 'ktrdr sandbox list --json'],
    load: async () => (await import('./list.ts')).listCommand,
  });

  defineOnSandbox(sandbox, 'status [sandbox]', {
    description: "Show each service's state, health and URL",
    examples: ['ktrdr sandbox status', 'ktrdr status my-feature'],
    load: async () => (await import('./status.ts')).statusCommand,
  });

  defineOnSandbox(sandbox, 'logs [services...]', {
    description: "Show the services' logs",
    examples: ['ktrdr sandbox logs', 'ktrdr sandbox logs api worker -f -n 20'],
    load: async () => (await import('./services.ts')).logsCommand,
  })
    .option('-f, --follow', 'keep printing new lines')
    .option('-n, --tail <lines>', 'start with this many lines of each', wholeNumber);

  defineOnSandbox(sandbox, 'env', {
    description: "Print the sandbox's variables as shell commands",
    examples: ['eval "$(ktrdr sandbox env)"', 'ktrdr sandbox env --json'],
    load: async () => (await import('./env.ts')).envCommand,
  });

  defineOnSandbox(sandbox, 'open [service]', {
    description: 'Open a service in the browser (default: the main service)',
    examples: ['ktrdr sandbox open', 'ktrdr sandbox open grafana'],
    load: async () => (await import('./services.ts')).openCommand,
  });

  defineOnSandbox(sandbox, 'shell [service]', {
    description: 'Open a shell in a service (default: the main service)',
    examples: ['ktrdr sandbox shell', 'ktrdr sandbox shell db'],
    json: false,
    load: async () => (await import('./exec.ts')).shellCommand,
  });

  defineOnSandbox(sandbox, 'exec <service> <command...>', {
    description: 'Run a command in a service. Everything after the command is passed on to it',
    examples: ['ktrdr sandbox exec db psql -U postgres', 'ktrdr exec --sandbox my-feature api npm test'],
    json: false,
    load: async () => (await import('./exec.ts')).execCommand,
  });

  defineOnSandbox(sandbox, 'run <command...>', {
    description: "Run a command on this machine, with the sandbox's variables",
    examples: ['ktrdr sandbox run npm test'],
    json: false,
    load: async () => (await import('./exec.ts')).runCommand,
  });

  defineOnSandbox(sandbox, 'compose <args...>', {
    description: 'Run docker compose on this sandbox',
    examples: ['ktrdr sandbox compose top api'],
    json: false,
    load: async () => (await import('./exec.ts')).composeCommand,
  });

  addSnapshotVerbs(sandbox);

  define(sandbox, 'prune', {
    description: 'Remove what deleted sandboxes left in Docker and git, and old rescued files',
    examples: [
      'ktrdr sandbox prune --dry-run',
      'ktrdr sandbox prune --force',
      'ktrdr sandbox prune --merged',
    ],
    live: true,
    load: async () => (await import('./destroy.ts')).pruneCommand,
  })
    .option('--merged', "instead, destroy this repository's sandboxes whose branch is merged")
    .option('--no-hooks', "with --merged: don't run the project's hooks")
    .option('--dry-run', 'show what would be removed, and remove nothing')
    .option('-f, --force', "don't ask");

  define(sandbox, 'init-shared', {
    description: 'Create the data, models and strategies folders that all sandboxes share',
    examples: ['ktrdr sandbox init-shared', 'ktrdr sandbox init-shared --from ~/dev/ktrdr'],
    load: async () => (await import('./init.ts')).initSharedCommand,
  }).option('--from <folder>', 'copy them from this checkout');
}

function addSnapshotVerbs(sandbox: Command): void {
  const snapshot = sandbox
    .command('snapshot')
    .description("Save and restore the data in a sandbox's volumes")
    .addHelpText(
      'after',
      examples(['ktrdr sandbox snapshot save seeded', 'ktrdr sandbox create fix --data-from seeded']),
    );

  defineOnSandbox(snapshot, 'save <name>', {
    description: "Save a copy of the sandbox's volumes, for any sandbox of the project to use",
    examples: ['ktrdr sandbox snapshot save before-migration'],
    live: true,
    load: async () => (await import('./snapshot.ts')).saveCommand,
  }).option('-f, --force', 'replace a snapshot of the same name');

  defineOnSandbox(snapshot, 'restore <name>', {
    description: "Replace the sandbox's data with a snapshot's",
    examples: ['ktrdr sandbox snapshot restore before-migration'],
    live: true,
    load: async () => (await import('./snapshot.ts')).restoreCommand,
  }).option('-f, --force', "don't ask");

  defineOnSandbox(snapshot, 'list', {
    description: "List the project's snapshots",
    examples: ['ktrdr sandbox snapshot list'],
    load: async () => (await import('./snapshot.ts')).listCommand,
  });

  defineOnSandbox(snapshot, 'delete <name>', {
    description: 'Delete a snapshot',
    examples: ['ktrdr sandbox snapshot delete before-migration'],
    load: async () => (await import('./snapshot.ts')).deleteCommand,
  }).option('-f, --force', "don't ask, and succeed also when there is none of that name");
}
