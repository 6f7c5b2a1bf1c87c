import { type Command, Option } from 'commander';
import { define, positiveWholeNumber } from '../define.ts';

export function addHostVerbs(host: Command): void {
  define(host, 'add <name> <url>', {
    description: "Check a host and copy ktrdr there. Repeat it to check again, or to start a cluster's pods",
    examples: [
      'ktrdr host add big ssh://me@build.example.com',
      'ktrdr host add farm k8s://my-context/ktrdr --workers 4 --image registry.example.com/ktrdr-host',
    ],
    load: async () => (await import('./commands.ts')).addCommand,
  })
    .option('--workers <count>', 'how many pods a cluster gets (default: 1)', positiveWholeNumber)
    .option('--image <name>', "the pods' image (default: ktrdr-host:dev, which the nodes must have)")
    .addOption(
      new Option('--print <file>', 'print this for a cluster, and change nothing').choices([
        'manifests',
        'dockerfile',
      ]),
    );

  define(host, 'list', {
    description: 'List the hosts, and whether they answer',
    examples: ['ktrdr host list'],
    load: async () => (await import('./commands.ts')).listCommand,
  });

  define(host, 'stop <name>', {
    description: "Bring a host's work home, and stop its sandboxes or pods. All data stays",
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
