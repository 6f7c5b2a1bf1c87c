import type { Command } from 'commander';
import { define } from '../define.ts';

export function registerOrchestrator(program: Command): void {
  const group = program.command('orchestrator').description('Turn a Markdown plan into verified commits');

  define(group, 'plan <plan>', {
    description: 'Show what a plan would run, without running it',
    examples: ['ktrdr orchestrator plan docs/milestone-2.md'],
    load: () => import('./plan.ts'),
  });
}
