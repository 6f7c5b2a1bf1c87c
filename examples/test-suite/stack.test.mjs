// A test suite with a stack of its own. Put it in a Compose project that has ktrdr installed, and run `node --test`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, before, test } from 'node:test';
import { createSandbox, destroy, serviceUrl, up } from 'ktrdr';

let sandbox;

before(async () => {
  const operation = {
    signal: AbortSignal.timeout(180_000),
    onEvent: (event) => event.type === 'service' && console.log(`${event.service}: ${event.state}`),
  };
  // A worktree of the last commit, with its own ports and empty volumes.
  sandbox = await createSandbox({ name: `tests-${process.pid}`, ...operation });
  sandbox = await up(sandbox, operation);
});

after(async () => {
  if (!sandbox) return;
  await destroy(sandbox);
  // `destroy` never deletes a branch. This one is named after the sandbox.
  execFileSync('git', ['branch', '--delete', sandbox.id]);
});

test('the main service answers', async () => {
  const response = await fetch(serviceUrl(sandbox));
  assert.equal(response.status, 200);
});
