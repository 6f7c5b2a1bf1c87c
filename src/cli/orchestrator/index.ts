import { type Command, Option } from 'commander';
import { agentOption, define, defineOnSandbox, positiveNumber, positiveWholeNumber } from '../define.ts';

export function addOrchestratorVerbs(group: Command): void {
  define(group, 'plan <plan>', {
    description: 'Show what a plan would run, without running it',
    examples: ['ktrdr orchestrator plan docs/milestone-2.md'],
    load: async () => (await import('./plan.ts')).planCommand,
  });

  const run = defineOnSandbox(group, 'run <plans...>', {
    description: 'Give each task to an agent, verify it against the live stack, and commit it',
    examples: [
      'ktrdr orchestrator run docs/milestone-2.md --budget 20',
      'ktrdr orchestrator run docs/milestone-2.md --unattended --parallel 4',
      'ktrdr orchestrator run docs/milestone-2.md --base origin/main --review --detach',
      'ktrdr orchestrator run docs/search.md docs/billing.md --jobs 2',
    ],
    load: async () => (await import('./run.ts')).runCommand,
  });
  run.option('--base <ref>', 'what the branch starts from (default: your HEAD, or that of --sandbox)');
  withRunOptions(
    run.option('--host <name>', 'run on this host; several plans spread over its workers'),
  ).option('-j, --jobs <count>', 'how many plans run at once (default: 3)', positiveWholeNumber);

  const resume = defineOnSandbox(group, 'resume [run]', {
    description: 'Continue a run that was interrupted, waits for an answer, or has new tasks in its plan',
    examples: [
      'ktrdr orchestrator resume',
      'ktrdr orchestrator resume --answer "Round down"',
      'ktrdr orchestrator resume milestone-2-k3x9ab --give-up',
    ],
    load: async () => (await import('./run.ts')).resumeCommand,
  });
  const answers = [
    new Option('--answer <text>', 'an option, its number, "stop" to give up, or else your own words'),
    new Option('--option <name>', 'answer with this option'),
    new Option('--text <words>', 'answer in your own words, whatever they are'),
    new Option('--give-up', 'end the run for good; its commits and files stay'),
  ];
  for (const answer of answers) {
    const others = answers.filter((other) => other !== answer);
    resume.addOption(answer.conflicts(others.map((other) => other.attributeName())));
  }
  withRunOptions(
    resume.option('--task <id>', 'the task that the answer is for (default: the first that waits)'),
  );

  defineOnSandbox(group, 'status [run]', {
    description: "Show a run's tasks, cost and current step; by default the latest",
    examples: ['ktrdr orchestrator status', 'ktrdr orchestrator status milestone-2-k3x9ab --json'],
    load: async () => (await import('./status.ts')).statusCommand,
  });

  defineOnSandbox(group, 'logs [run]', {
    description: 'Show what a run and its agents did, and why attempts failed',
    examples: ['ktrdr orchestrator logs', 'ktrdr orchestrator logs milestone-2-k3x9ab -f'],
    load: async () => (await import('./follow.ts')).logsCommand,
  }).option('-f, --follow', 'keep printing until the run stops');

  defineOnSandbox(group, 'tell [run] [text]', {
    description: "Leave advice for a run's next attempt",
    examples: [
      'ktrdr orchestrator tell "Use the existing Money type"',
      'ktrdr orchestrator tell --task 4 "Keep the old URL"',
    ],
    load: async () => (await import('./follow.ts')).tellCommand,
  })
    .usage('[options] [run] <text>')
    .option('--task <id>', "keep it for this task's next attempt");

  defineOnSandbox(group, 'pause [run]', {
    description: 'Interrupt a run, wherever it runs. resume continues it',
    examples: ['ktrdr orchestrator pause'],
    load: async () => (await import('./follow.ts')).pauseCommand,
  });

  defineOnSandbox(group, 'stop [run]', {
    description: 'Give a run up. Its commits and files stay',
    examples: ['ktrdr orchestrator stop milestone-2-k3x9ab'],
    load: async () => (await import('./follow.ts')).stopCommand,
  });

  defineOnSandbox(group, 'diff [run]', {
    description: 'Show what a run or one of its tasks changed',
    examples: ['ktrdr orchestrator diff --stat', 'ktrdr orchestrator diff --task 2'],
    load: async () => (await import('./diff.ts')).diffCommand,
  })
    .option('--task <id>', "only this task's work")
    .option('--stat', 'list the files, without their changes');

  const redo = defineOnSandbox(group, 'redo [run]', {
    description: "Have an agent change a finished task's work, on top of the branch",
    examples: ['ktrdr orchestrator redo --task 2 --advice "Return 422, not 400"'],
    load: async () => (await import('./run.ts')).redoCommand,
  });
  withRunOptions(redo.requiredOption('--task <id>', 'the task').option('--advice <text>', 'what to change'));

  defineOnSandbox(group, 'finish [run]', {
    description: 'Prove the branch as it is now, and write its report for a pull request. It never pushes',
    examples: ['ktrdr orchestrator finish', 'ktrdr orchestrator finish --onto origin/main'],
    load: async () => (await import('./run.ts')).finishCommand,
  })
    .option('--onto <ref>', 'rebase onto this first')
    .option('--trust-stack-changes', "apply the branch's changes to the stack without asking");

  define(group, 'history', {
    description: "List every project's runs, newest first",
    examples: ['ktrdr orchestrator history'],
    load: async () => (await import('./status.ts')).historyCommand,
  });
}

function withRunOptions(command: Command): Command {
  return command
    .option('-d, --detach', 'continue in the background')
    .option('--pause-after <task>', 'pause once this task is done')
    .option('--review', "have a fresh agent read the branch's diff against the plan")
    .option('--unattended', "take an agent's own recommendation, and park a task that needs you")
    .option('--no-unattended', 'stop and ask (default)')
    .option('--parallel <count>', 'how many independent tasks run at once (default: 1)', positiveWholeNumber)
    .option('--budget <usd>', 'stop and ask once a run has cost this much', positiveNumber)
    .option(
      '--token-budget <count>',
      'the same in tokens, for a model with no known price',
      positiveWholeNumber,
    )
    .addOption(agentOption())
    .option('--model <name>', "the model (default: the agent's own)")
    .option('--max-turns <count>', 'the most turns for one attempt', positiveWholeNumber)
    .option('--task-timeout <seconds>', 'the limit for one attempt or check (default: 3600)', positiveNumber)
    .option('--idle-timeout <seconds>', 'how long an agent may be silent (default: 900)', positiveNumber)
    .option('--trust-stack-changes', "apply the agent's changes to the stack without asking")
    .option('--checkpoint-data', 'verify each attempt from the data that its task started with (default)')
    .option('--no-checkpoint-data', 'save no data, for a stack with too much to copy');
}
