import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hasUntrustedCommits, markUntrustedCommits } from '../../../src/sandbox/trust/commits.ts';
import { testWorld } from '../../support/index.ts';

test("copies of an agent's commits are untrusted, and a person's own work is not", async () => {
  const project = await testWorld().enter().project({ 'a b.txt': '1\n2\n3\n4\n5\n6\n7\n8\n', gone: 'old' });
  const repository = { commonDir: join(project.path, '.git') };
  await project.sh(`git switch -qc agent; git rm -q gone; touch empty; sed -i s/1/agent/ 'a b.txt'
    git add .; git commit -qm Agent --date=2020-01-01T00:00; git switch -q main`);
  await markUntrustedCommits(repository, 'agent');
  const isUntrustedAfter = async (script: string) => {
    await project.sh(`git switch -q --detach main && ${script} && git branch -f copy && git switch -q main`);
    return hasUntrustedCommits(repository, 'copy');
  };

  const mine = "sed -i s/8/mine/ 'a b.txt' && git commit -qam Mine";
  for (const copy of [
    `${mine} && git cherry-pick agent`,
    "git reset -q --hard agent && echo more >>'a b.txt' && git commit -qa --amend -m Reworded",
    'git merge -q --squash agent && git commit -qm Squashed',
    "git checkout agent -- 'a b.txt' && git commit -qm Taken",
  ])
    expect(await isUntrustedAfter(copy), copy).toBe(true);
  expect(await isUntrustedAfter(`git rm -q gone && touch empty && git add empty && ${mine}`)).toBe(false);

  // A rebase copies a person's commits along with the agent's on top of them.
  await project.sh(`git switch -qc feature; echo mine >feature; git add .; git commit -qm Feature
    git switch -qc run; git cherry-pick agent; git switch -q main; git commit -q --allow-empty -m Later
    git switch -qc rebased run; git rebase -q main; git switch -q main; git reset -q --hard HEAD~`);
  await markUntrustedCommits(repository, 'rebased', 'rebased~2', 'run');
  expect(await hasUntrustedCommits(repository, 'feature')).toBe(false);
  expect(await isUntrustedAfter('git cherry-pick rebased')).toBe(true);

  await project.sh('git merge -q --ff-only agent');
  expect(await isUntrustedAfter(mine)).toBe(false);
  // Once it is merged, a person may go back to it, or take it to an older branch.
  expect(await isUntrustedAfter(`${mine} && git revert --no-edit HEAD`)).toBe(false);
  expect(await isUntrustedAfter('git switch -q --detach main~ && git cherry-pick -x agent')).toBe(false);
});
