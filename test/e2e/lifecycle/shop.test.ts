import { expect, test } from 'vitest';
import { testWorld } from '../../support/index.ts';

test("the example's own tests pass against its sandbox, straight after an edit", async () => {
  const shop = await testWorld().shop();
  const sandbox = await shop.createSandbox('a', '--up');
  sandbox.write({ 'src/pricing.js': `${sandbox.read('src/pricing.js')}// Edited.\n` });
  const { stdout } = await sandbox.ktrdrOk(['sandbox', 'run', '--', 'npm', 'test']);
  expect(stdout).toContain('the worker ships an order');
  expect(await sandbox.git('status', '--porcelain')).toBe('M src/pricing.js');
});
