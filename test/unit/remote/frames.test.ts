import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseAddress } from '../../../src/remote/record/address.ts';
import { roomiest } from '../../../src/remote/room.ts';
import { Channel, encodeFrame, frameDecoder } from '../../../src/remote/session/frames.ts';
import { homeRef, mayMove } from '../../../src/remote/transfer/refs.ts';

test('frames survive any split, and a cut one is never delivered', () => {
  const frame = fc.tuple(
    fc.constantFrom('stdout', 'result', 'event'),
    fc.uint8Array({ maxLength: 300 }).map((bytes) => Buffer.from(bytes)),
  );
  fc.assert(
    fc.property(
      fc.array(frame, { minLength: 1 }),
      fc.integer({ min: 1, max: 400 }),
      fc.boolean(),
      (frames, size, isCut) => {
        const bytes = Buffer.concat(frames.map(([type, payload]) => encodeFrame(type, payload))).subarray(
          0,
          isCut ? -1 : undefined,
        );
        const decode = frameDecoder();
        const received = [];
        for (let at = 0; at < bytes.length; at += size)
          received.push(...decode(bytes.subarray(at, at + size)));
        expect(received).toEqual(isCut ? frames.slice(0, -1) : frames);
      },
    ),
  );
});

test('a silent peer closes the channel, and what it was being sent is then discarded', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const [input, output, source] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const channel = new Channel({ input, output, silenceSeconds: 3 }, () => {});
  channel.forward(source, 'stdout');
  for (let chunk = 0; chunk < 20; chunk++) source.write(Buffer.alloc(100_000));
  await vi.waitFor(() => expect(source.isPaused()).toBe(true), { interval: 1 });
  expect(channel.isOpen).toBe(true);

  vi.advanceTimersByTime(4000);
  await channel.closed;
  await new Promise((resolve) => source.end().once('end', resolve));
  expect(output.readableLength + output.writableLength).toBeLessThan(500_000);
});

test('bytes that are no frame close the channel', async () => {
  const input = new PassThrough();
  const onFrame = vi.fn();
  const channel = new Channel({ input, output: new PassThrough(), silenceSeconds: 60 }, onFrame);
  input.write('Welcome to big\n');
  await channel.closed;
  expect(onFrame).not.toHaveBeenCalled();
});

test('an address is never an option, and never has a password', () => {
  expect(parseAddress('ssh://me@corp@big.example:2222')).toEqual({
    kind: 'ssh',
    destination: 'me@corp@big.example',
    port: '2222',
  });
  expect(parseAddress('ssh://[::1]')).toMatchObject({ destination: '::1' });
  expect(parseAddress('k8s://arn:aws:eks:eu:1:cluster/dev/team')).toEqual({
    kind: 'k8s',
    context: 'arn:aws:eks:eu:1:cluster/dev',
    namespace: 'team',
  });
  for (const url of [
    'big',
    'ssh://-oProxyCommand=x',
    'ssh://me:pw@big',
    'ssh://a b',
    'ssh://big:70000',
    'ssh://big/path',
    'k8s://only',
    'k8s://a/B',
  ])
    expect(() => parseAddress(url), url).toThrow("not a host's address");
});

test("a worker's refs stay in its namespace, and move only the branches that it was given", () => {
  expect(homeRef('big', 'refs/heads/a/b')).toBe('refs/ktrdr/hosts/big/heads/a/b');
  for (const ref of [
    'HEAD',
    'refs/tags/v1',
    'refs/remotes/origin/main',
    'refs/replace/1',
    'refs/ktrdr/agent/a',
  ])
    expect(homeRef('big', ref)).toBeUndefined();
  const grants = { granted: ['fix'], stems: ['plan'] };
  expect(['fix', 'plan-2', 'main', 'planet'].map((branch) => mayMove(grants, branch, false))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(['fix', 'plan-2', 'plan'].map((branch) => mayMove(grants, branch, true))).toEqual([
    true,
    false,
    false,
  ]);
});

test('plans spread by the memory that each run would have', () => {
  const workers = [
    { freeMemory: 8, runs: 0 },
    { freeMemory: 30, runs: 1 },
  ] as const;
  const chosen = [1, 2, 3, 4].map(() => {
    const worker = roomiest(workers);
    Object.assign(worker, { runs: worker.runs + 1 });
    return workers.indexOf(worker);
  });
  expect(chosen).toEqual([1, 1, 0, 1]);
});
