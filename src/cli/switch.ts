import { basename } from 'node:path';
import { sandboxStatus } from '../sandbox/status.ts';
import { type Switched, type SwitchOptions, switchTargets, switchTo } from '../sandbox/switch.ts';
import { KtrdrError } from '../system/errors.ts';
import { paint, table } from './format.ts';
import { addressLines, cdCommand } from './sandbox/location.ts';
import { copyOperation, hookPolicy } from './sandbox/options.ts';
import { changeShellFolder } from './shell-init.ts';
import type { Terminal } from './terminal.ts';

type Flags = Pick<SwitchOptions, 'base' | 'dataFrom' | 'up' | 'hooks'>;

const CHOICES_SHOWN = 20;
const OUTCOME_TEXT = {
  found: 'Sandbox',
  updated: 'Updated sandbox',
  created: 'Created sandbox',
  adopted: 'Adopted worktree as',
};

export async function switchCommand(
  terminal: Terminal,
  typed: string | undefined,
  flags: Flags,
): Promise<void> {
  const target = typed ?? (await chooseTarget(terminal));
  let directions: string[] = [];
  const onArrival = ({ path }: Switched) => {
    if (!changeShellFolder(path)) directions = directionsTo(terminal, path);
  };
  const options = { ...flags, ...hookPolicy(terminal, flags), ...copyOperation(terminal), target, onArrival };
  const { path, outcome, sandbox } = await switchTo(options).catch((error: unknown) => {
    if (!(error instanceof KtrdrError) || directions.length === 0) throw error;
    throw new KtrdrError(error.code, error.message, {
      hint: [error.hint, directions[0]].join('\n'),
      cause: error,
    });
  });

  const status = sandbox && (await sandboxStatus(sandbox, terminal.operation));
  terminal.result({ path, outcome, sandbox: status ?? null }, () => {
    if (!sandbox || !status)
      return [`${path} is not a sandbox, so its stack is left as it is`, ...directions];
    const state = [status.status, ...(status.trusted ? [] : ['untrusted'])].join(', ');
    return [
      `${paint('green', `${OUTCOME_TEXT[outcome]} ${sandbox.name}`)} (${state})`,
      `  Branch: ${status.branch ?? '(detached)'}`,
      `  Location: ${path}`,
      ...addressLines(sandbox),
      ...directions,
    ];
  });
}

function directionsTo(terminal: Terminal, path: string): string[] {
  const shell = basename(process.env.SHELL ?? '');
  const line =
    shell === 'fish'
      ? 'ktrdr shell-init fish | source'
      : `eval "$(ktrdr shell-init ${shell === 'zsh' ? shell : 'bash'})"`;
  const tip = paint(
    'dim',
    `To have 'switch' take you there, put this in your shell's start-up file: ${line}`,
  );
  return [`Go there with: ${cdCommand(path)}`, ...(terminal.interactive ? [tip] : [])];
}

async function chooseTarget(terminal: Terminal): Promise<string> {
  const all = await switchTargets(terminal.operation);
  const shown = all.filter(({ kind }, index) => index < CHOICES_SHOWN || !kind.endsWith('branch'));
  const rows = shown.map(({ target, kind, branch = target }, index) => [
    String(index + 1),
    target,
    kind,
    branch === target ? '' : branch,
  ]);
  for (const line of table(['#', 'NAME', 'KIND', 'BRANCH'], rows)) terminal.log(line);
  if (all.length > shown.length) terminal.log(`and ${all.length - shown.length} older branches`);
  const answer = await terminal.ask('Switch to (a number or a name):');
  const target = answer && /^\d+$/.test(answer) ? shown[Number(answer) - 1]?.target : answer;
  if (target) return target;
  throw new KtrdrError('usage', answer ? `The list has no number ${answer}` : 'Nothing was chosen', {
    hint: 'Choose one, or name it: ktrdr switch BRANCH',
  });
}
