import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { idleService, testWorld } from '../../support/index.ts';

const NAMESPACE = ['--user', '--map-root-user', '--mount'];

test('down and destroy work on a full disk, and a read-only one is named', async ({ skip }) => {
  skip(
    spawnSync('unshare', [...NAMESPACE, 'true']).status !== 0,
    'A small disk needs a Linux user namespace',
  );
  const project = await testWorld().project({ 'compose.yaml': { services: { idle: idleService() } } });
  const script = `
    mkdir -p "$KTRDR_HOME" && mount -t tmpfs -o size=3m tmpfs "$KTRDR_HOME"
    fill() { cat /dev/zero >>"$KTRDR_HOME/fill" 2>/dev/null || true; }
    ktrdr sandbox create a --up >&2
    fill; ktrdr sandbox down --sandbox a >&2
    fill; ktrdr sandbox destroy a --force >&2
    ktrdr sandbox list --json
    rm "$KTRDR_HOME/fill" && mount -o remount,ro,bind "$KTRDR_HOME"
    ktrdr sandbox create b 2>&1 || ktrdr doctor || echo refused`;
  const { stdout, stderr } = await project.run('unshare', [...NAMESPACE, 'bash', '-ec', script]);
  expect(stdout, stderr).toMatch(
    /^\[\]\nError: EROFS: read-only file system[^]*✗ storage: EROFS[^]*refused\n$/,
  );
});
