import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { run } from '../system/process.ts';
import type { ComposeProject } from './compose.ts';
import type { ComposeModel } from './model.ts';

/** The model of a project that isn't ours to name: what a plain `docker compose` in `folder` acts on. */
export async function resolveOwnModel(
  { folder, files, env }: Pick<ComposeProject, 'folder' | 'files' | 'env'>,
  { signal }: Operation,
): Promise<ComposeModel> {
  const args = ['compose', ...files.map((file) => `--file=${file}`), 'config', '--format=json'];
  const { status, stdout } = await run({ program: 'docker', args, cwd: folder, env }, { signal });
  if (status === 0) return JSON.parse(stdout) as ComposeModel;
  // Compose's own words may quote a secret from `.env`.
  const hint = "Run 'docker compose config' there to see why.";
  throw new KtrdrError('compose-failed', `Compose can't read the stack in ${folder}`, { hint });
}
