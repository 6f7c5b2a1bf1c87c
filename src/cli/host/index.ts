import type { Command } from 'commander';
import { define } from '../define.ts';

export function addHostVerbs(host: Command): void {
  define(host, 'add <name> <url>', {
    description: 'Check a host and copy ktrdr there. Repeat it to check again',
    examples: ['ktrdr host add big ssh://me@build.example.com'],
    load: async () => (await import('./commands.ts')).addCommand,
  });

  define(host, 'list', {
    description: 'List the hosts, and whether they answer',
    examples: ['ktrdr host list'],
    load: async () => (await import('./commands.ts')).listCommand,
  });

  define(host, 'stop <name>', {
    description: "Bring a host's work home, and stop its sandboxes. All data stays",
    examples: ['ktrdr host stop big'],
    load: async () => (await import('./commands.ts')).stopCommand,
  });

  define(host, 'remove <name>', {
    description: "Destroy your sandboxes on a host, and forget it. Refuses while work there hasn't come home",
    examples: ['ktrdr host remove big', 'ktrdr host remove old-server --forget'],
    load: async () => (await import('./commands.ts')).removeCommand,
  })
    .option('--forget', "drop only this machine's records, and leave the host as it is")
    .option('--no-hooks', "don't run the projects' hooks")
    .option('-f, --force', "don't ask");
}
