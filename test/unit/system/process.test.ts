import { expect, test } from 'vitest';
import { dockerFailure, unreachable } from '../../../src/docker/engine.ts';
import { lineSplitter, run } from '../../../src/system/process.ts';

test('a variable that is too long for the system is named, but not shown', async () => {
  const env = { SHORT: 'a', CERTIFICATE: 'secret'.repeat(500_000) };
  await expect(run({ program: '/bin/sh', args: ['-c', ':'], env })).rejects.toMatchObject({
    code: 'value-too-long',
    message: expect.stringMatching(/^[^:]*: the variable CERTIFICATE has 3000000 bytes$/),
  });
});

test('lines survive chunks that end inside a character or a line end', () => {
  const splitter = lineSplitter();
  const lines = [...Buffer.from('é\r\n\nlast')].flatMap((byte) => splitter.push(Buffer.of(byte)));
  expect([...lines, ...splitter.end()]).toEqual(['é', '', 'last']);
});

test("a socket that we may not open has its own hint, unlike ssh's refusal", () => {
  expect(unreachable('connect EACCES /var/run/docker.sock').hint).toContain('docker group');
  expect(unreachable('Permission denied (publickey)').hint).toContain('DOCKER_HOST');
});

test.each([
  ['permission denied while trying to connect to the docker API at unix:///run/docker.sock', 'docker group'],
  [
    'failed to connect to the docker API at unix:///run/docker.sock: no such file or directory',
    'Start Docker',
  ],
  [
    'COPY failed: file not found in build context or excluded by .dockerignore: file does not exist',
    'Fix what',
  ],
  ['failed to solve: failed to get build context "assets": not found', 'Fix what'],
  ["Cannot connect to the Docker daemon\nThe command 'docker ps' returned a non-zero code: 1", 'Fix what'],
])('the docker CLI says %j, and the hint %j', (stderr, hint) => {
  expect(dockerFailure('docker build', { status: 1, stderr }).hint).toContain(hint);
});
