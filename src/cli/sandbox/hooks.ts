import type { HookPolicy } from '../../sandbox/apply/hooks.ts';
import type { Terminal } from '../terminal.ts';

/** `--no-hooks`, and the question about an untrusted sandbox's host hooks. Only a person on a terminal can say yes. */
export function hookPolicy(terminal: Terminal, { hooks }: { hooks?: boolean }): HookPolicy {
  const confirmHooks = async (commands: string[]) => {
    terminal.log(
      'The sandbox is untrusted, and these hooks could run its unreviewed files on this machine:',
      'yellow',
    );
    for (const command of commands) terminal.log(`  ${command}`);
    return terminal.agrees('Run them?');
  };
  return { hooks, confirmHooks: terminal.interactive ? confirmHooks : undefined };
}
