import { type GitTarget, tryGit } from './git.ts';

// Without these, large files would be stored whole and secret ones in the clear.
const SELF_CONTAINED = /^"?(\/\S*\/)?git-(lfs|crypt)"? /;

/**
 * Variables that turn off the user's filters, for a command that reads files which an agent may have written.
 * A filter runs in the work tree, so `./tidy`, `npx tidy` and `python -m tidy` can all be the agent's code.
 */
export async function withoutFilters(target: GitTarget): Promise<NodeJS.ProcessEnv> {
  const args = ['config', '--null', '--get-regexp', '^filter\\..*\\.(clean|smudge|process)$'];
  const overrides = (await tryGit(target, args)).stdout.split('\0').flatMap((entry) => {
    const [, filter, stage, command = ''] = /^(.+)\.(\w+)\n([^]*)/.exec(entry) ?? [];
    if (!filter || SELF_CONTAINED.test(command)) return [];
    return [
      [`${filter}.${stage}`, ''],
      [`${filter}.required`, 'false'],
    ];
  });
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const variables = overrides.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(first + overrides.length) };
}
