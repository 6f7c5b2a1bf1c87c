// Engines that mount differently from ours, played by a `docker` that edits the arguments of the real one.
import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { testWorld, type World } from '../../support/index.ts';
import { scriptedProject } from './support.ts';

/** `edit` is an arm of a shell `case`, on each argument as `$word`. */
async function dockerThat(world: World, edit: string): Promise<NodeJS.ProcessEnv> {
  const real = (await world.sh('command -v docker')).stdout.trim();
  world.write({
    'other/docker': `#!/bin/sh
for word; do shift; case $word in ${edit} ;; esac; set -- "$@" "$word"; done
exec "${real}" "$@"\n`,
  });
  return { PATH: `${world.path}/other:${world.env.PATH}` };
}

test('when Docker drops the mount that hides .git, the agent works, and is stopped if it changes that file', async () => {
  const world = testWorld();
  const project = await scriptedProject(world, 'app');
  const sandbox = await project.createSandbox('a');
  const dotGit = sandbox.read('.git');
  const env = await dockerThat(world, '*target=/workspace/.git*) continue');
  const exec = (script: string) => sandbox.ktrdr(['agent', 'exec', '--', 'sh', '-c', script], { env });

  const worked = await exec('cat .git; git commit -q --allow-empty -m Mine');
  expect(worked, worked.stderr).toMatchObject({ status: 0, stdout: expect.stringContaining(dotGit) });
  expect(await sandbox.git('log', '-1', '--format=%s')).toBe('Mine');

  // The second looks like the right path, but git would follow the symlink before it goes up.
  const detour = `gitdir: link/../${relative(sandbox.path, dotGit.trim().replace('gitdir: ', ''))}`;
  for (const change of ['rm .git', `ln -s a/b/c link; echo ${detour} >.git`]) {
    const tampered = await exec(`${change}; sleep 999`);
    expect(tampered.status).not.toBe(0);
    expect(tampered.stderr).toContain('.git file was changed, so the agent was stopped');
    expect(sandbox.read('.git')).toBe(dotGit);
  }
});

test("a program that the container may not run, as under SELinux, isn't blamed on the image", async () => {
  const world = testWorld();
  const sandbox = await (await scriptedProject(world, 'app')).createSandbox('a');
  const env = await dockerThat(
    world,
    '--entrypoint=*/relay) chmod -x "$KTRDR_HOME"/sandbox/state/*/agent/kit/relay',
  );
  const { stderr } = await sandbox.ktrdr(['agent', 'exec', '--', 'true'], { env });
  expect(stderr).toMatch(/may not run its first program[^]*SELinux/);
});
