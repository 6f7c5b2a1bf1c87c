import { beforeAll, describe, expect, test } from 'vitest';
import type { CodingAgentContainer } from '../../../src/agent/coding-agent.ts';
import {
  BUSYBOX,
  eventually,
  NODE_FULL,
  type Project,
  type SandboxFolder,
  sharedWorld,
} from '../../support/index.ts';
import { agentContainers, inside, scriptedProject, startAgent } from './support.ts';

const world = sharedWorld().enter();
let project: Project;
let sandbox: SandboxFolder;

beforeAll(async () => {
  project = await scriptedProject(world, 'app');
  sandbox = await project.createSandbox('one');
});

const sleepers = (agent: CodingAgentContainer) => inside(agent, 'pgrep -x -r S sleep || true');

describe('in one container', () => {
  let agent: CodingAgentContainer;

  beforeAll(async () => {
    agent = await startAgent(sandbox);
    return () => agent.stop();
  });

  test('agent.command takes the prompt on stdin, and its status is its claim', async () => {
    expect(await agent.run('echo fine')).toMatchObject({ outcome: 'success', text: 'fine' });
    expect(await agent.run('echo oops >&2; exit 3')).toMatchObject({
      outcome: 'error',
      text: 'sh exited with status 3\noops',
    });
  });

  test('exec gives the status and both streams in order, and keeps arguments as text', async () => {
    expect(await agent.exec('echo a; echo b >&2; echo c; exit 4')).toEqual({
      status: 4,
      output: 'a\nb\nc\n',
      timedOut: false,
    });
    expect((await agent.exec(['echo', '$HOME; `id`'])).output).toBe('$HOME; `id`\n');
  });

  test('no process outlives its call, and the agent cannot end the container', async () => {
    await agent.run('setsid sleep 600 & nohup sleep 600 &');
    expect(await sleepers(agent)).toBe('');
    await agent.run('kill -9 1; kill -9 -1; sleep 600 & exit');
    expect(await sleepers(agent)).toBe('');
  });

  test('a time-out ends even a program that ignores signals', async () => {
    const result = await agent.run('trap "" INT TERM; sleep 600', { timeoutMs: 1000 });
    expect(result.outcome).toBe('timeout');
    expect(await sleepers(agent)).toBe('');
    expect(await agent.exec('sleep 600', { timeoutMs: 500 })).toMatchObject({ timedOut: true, status: 124 });
  });

  test('silence ends a run', async () => {
    expect(await agent.run('sleep 600', { idleTimeoutMs: 500 })).toMatchObject({ outcome: 'silence' });
  });

  test('a container that was removed is an error, not a failed command', async () => {
    await world.docker('rm', '--force', `ktrdr-coding-agent-${sandbox.id}`);
    await expect(agent.exec('true')).rejects.toMatchObject({ code: 'agent-container-lost' });
  });
});

describe('the CLI', () => {
  test('exec passes stdin, stdout and the status through', async () => {
    const result = await sandbox.ktrdr(['agent', 'exec', '--', 'sh', '-c', 'cat; exit 7'], {
      input: 'piped',
    });
    expect([result.status, result.stdout]).toEqual([7, 'piped']);
    expect(await agentContainers(world, sandbox.id)).toBe('');
  });

  test('shell is interactive, and Ctrl-C there ends only the command', async () => {
    const shell = sandbox.terminal(['agent', 'shell']);
    await shell.waitFor('/workspace');
    shell.type('sh -c "echo sl\'\'eeping; exec sleep 600"\n');
    await shell.waitFor('sleeping');
    shell.type('\x03');
    await shell.waitFor(/\^C[^]*workspace/);
    shell.type('git commit -q --allow-empty -m Typed; exit 5\n');
    expect((await shell.result).status).toBe(5);
    expect(await sandbox.git('log', '-1', '--format=%s')).toBe('Typed');
  });

  test('Ctrl-C leaves no container, and keeps the commits', async () => {
    const run = sandbox.spawnKtrdr([
      'agent',
      'run',
      'git commit -q --allow-empty -m Early; echo working; sleep 600',
    ]);
    await run.waitFor('working');
    expect((await run.killGroup('SIGINT')).status).toBe(130);
    expect(await agentContainers(world, sandbox.id)).toBe('');
    expect(await sandbox.git('log', '-1', '--format=%s')).toBe('Early');
  });

  test('a time-out leaves no container, and what a run lacks is pointed out', async () => {
    const { status, json, stderr } = await sandbox.ktrdr([
      'agent',
      'run',
      'sleep 600',
      '--timeout=1',
      '--model=any',
      '--json',
    ]);
    expect([status, json]).toMatchObject([2, { error: { code: 'agent-timeout' } }]);
    expect(stderr).toContain('--model has no effect on agent.command');
    expect(stderr).toContain("The stack isn't running");
    expect(await agentContainers(world, sandbox.id)).toBe('');
  });

  test('kill -9 leaves no container, and the commits reach the branch the next time', async () => {
    const run = sandbox.spawnKtrdr(['agent', 'run', 'git commit -q --allow-empty -m Survivor; sleep 600']);
    const collected = () => sandbox.git('log', '-1', '--format=%s', `refs/ktrdr/agent/${sandbox.id}`);
    await eventually(async () => expect(await collected()).toBe('Survivor'));
    await run.kill('SIGKILL');
    await eventually(async () => expect(await agentContainers(world, sandbox.id)).toBe(''));
    await sandbox.ktrdrOk(['agent', 'exec', '--', 'true']);
    expect(await sandbox.git('log', '-1', '--format=%s')).toBe('Survivor');
  });

  test('a memory limit that would be none is refused', async () => {
    const { status, stderr } = await sandbox.ktrdr(['agent', 'exec', 'true'], {
      env: { KTRDR_AGENT_MEMORY: '0' },
    });
    expect([status, stderr]).toEqual([1, expect.stringContaining('KTRDR_AGENT_MEMORY is "0"')]);
  });

  test.each([
    [{ image: BUSYBOX }, `The image ${BUSYBOX} lacks node`],
    [{ image: NODE_FULL, command: ['my-agent'] }, `The image ${NODE_FULL} lacks my-agent`],
  ])('an unfit image is reported: %j', async (agent, message) => {
    project.write({ 'ktrdr.yaml': { agent: { command: ['sh'], ...agent } } });
    const { json } = await sandbox.ktrdr(['agent', 'run', 'true', '--json']);
    expect(json).toMatchObject({ error: { code: 'agent-image-unfit', message } });
    expect(await agentContainers(world, sandbox.id)).toBe('');
  });
});

test('a damaged line, a 100 MB stream and a hang after the result are survived in a small heap', async () => {
  const claude = `#!/bin/sh
echo '{"type":"assis'
head -c 50000000 /dev/zero | tr '\\0' x; echo
yes "{\\"type\\":\\"user\\",\\"text\\":\\"$(head -c 10000 /dev/zero | tr '\\0' y)\\"}" | head -n 5000
echo '{"type":"result","subtype":"success","is_error":false,"result":"Made it"}'
exec sleep 600
`;
  const image = `flood-${world.tag}`;
  world.write({
    'flood/claude': claude,
    'flood/Dockerfile': `FROM ${NODE_FULL}\nCOPY claude /usr/local/bin/\n`,
  });
  await world.docker('build', '--quiet', '--tag', image, 'flood');
  project.write({ 'ktrdr.yaml': { agent: { image } } });
  const env = {
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: 'http://127.0.0.1:1',
    NODE_OPTIONS: '--max-old-space-size=48',
  };
  const { json } = await sandbox.ktrdrOk(['agent', 'run', 'Flood', '--json'], { env });
  expect(json).toMatchObject({ outcome: 'success', text: 'Made it' });
});
