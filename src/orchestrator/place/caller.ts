import { resolveCommit } from '../../git/refs.ts';
import { discoverRepository, type Repository } from '../../git/repository.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { sandboxHolding } from '../../sandbox/record/sandbox.ts';
import { allRecords } from '../../sandbox/record/store.ts';
import { hasCode, KtrdrError } from '../../system/errors.ts';

/** The checkout that a run was started from. */
export interface Caller extends Repository {
  cwd: string;
  head: string;
}

/** From outside a given sandbox's repository, that sandbox stands in as the caller. */
export async function findCaller(cwd: string, given: Sandbox | undefined): Promise<Caller> {
  const found =
    sandboxHolding(allRecords(), cwd) ??
    (await discoverRepository(cwd).catch((error: unknown) => {
      if (given && hasCode(error, 'not-a-repository')) return given;
      throw error;
    }));
  const { gitDir, commonDir, path, mainPath } = given && given.commonDir !== found.commonDir ? given : found;
  const head = await resolveCommit({ gitDir }, 'HEAD');
  if (head) return { gitDir, commonDir, path, mainPath, cwd, head };
  throw new KtrdrError('no-commits', 'The repository has no commit to start from', {
    hint: 'Commit the project first.',
  });
}
