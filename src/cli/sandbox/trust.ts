import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { sandboxStatus } from '../../sandbox/status.ts';
import { type TrustReview, trustSandbox } from '../../sandbox/trust.ts';
import { shellWord } from '../../system/text.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

const LINES_SHOWN = 40;

export async function trustCommand(terminal: Terminal, { force }: { force?: boolean }): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const review = async (changes: TrustReview) => {
    for (const line of describe(changes, sandbox)) terminal.log(line);
    if (!force)
      await terminal.confirm(
        `Trust '${sandbox.name}'? Its code can then use your secrets and run on this machine.`,
      );
  };
  const changes = await trustSandbox(sandbox, { review, ...terminal.operation });
  terminal.result(
    terminal.json && { ...(await sandboxStatus(sandbox, terminal.operation)), changes: changes ?? null },
    () =>
      changes
        ? [
            paint('green', `Sandbox ${sandbox.name} is trusted`),
            `Its services keep their placeholders and closed network until: ktrdr sandbox up --sandbox ${sandbox.name}`,
          ]
        : [`Sandbox ${sandbox.name} is trusted already`],
  );
}

function describe(
  { base, commits, files, uncommitted, ignored, stack, hooks, secrets }: TrustReview,
  { gitDir, path }: Sandbox,
): string[] {
  const section = (title: string, lines: string[], limit = LINES_SHOWN) => {
    const more = lines.length > limit ? [`and ${lines.length - limit} more`] : [];
    return lines.length > 0
      ? [`${title}:`, ...[...lines.slice(0, limit), ...more].map((line) => `  ${line}`)]
      : [];
  };
  // Untrusted code may have changed the folder's `.git` file, or put a repository in a submodule's place.
  const diff = [
    'git',
    '-C',
    path,
    `--git-dir=${gitDir}`,
    'diff',
    '--ignore-submodules=dirty',
    base.slice(0, 12),
  ];
  const changes = [
    ...section('Commits', commits),
    ...section('Files that they change', files),
    ...section('Uncommitted files', uncommitted),
    ...section('Ignored files that changed, which no diff shows', ignored),
    ...section(
      'Changes to the stack that reach outside the sandbox',
      stack ?? ["unknown, as Compose can't read its files"],
      Infinity,
    ),
  ];
  return [
    ...(changes.length > 0 ? changes : ['Nothing has changed since it was last trusted.']),
    ...section('Hooks that will run on this machine', hooks),
    ...section('Files that get their real secrets back', secrets),
    ...(files.length + uncommitted.length > 0
      ? [`Read the changes with: ${diff.map(shellWord).join(' ')}`]
      : []),
  ];
}
