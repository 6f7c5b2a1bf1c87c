import type { Command } from 'commander';
import { define } from '../define.ts';

export function registerCompletion(program: Command): void {
  define(program, 'completion <shell>', {
    description: 'Print the completion script for bash, zsh or fish',
    examples: [
      'source <(ktrdr completion bash)',
      'source <(ktrdr completion zsh)',
      'ktrdr completion fish | source',
    ],
    json: false,
    load: () => import('./script.ts'),
  });

  program.command('__complete [words...]', { hidden: true }).action(async (words: string[]) => {
    const { printCandidates } = await import('./candidates.ts');
    await printCandidates(program, words);
  });
}
