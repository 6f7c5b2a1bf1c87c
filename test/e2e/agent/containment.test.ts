import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { CodingAgentContainer } from '../../../src/agent/coding-agent.ts';
import { agentFolder } from '../../../src/sandbox/record/agent.ts';
import type { ProgressEvent } from '../../../src/system/operation.ts';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import {
  basePort,
  eventually,
  httpText,
  NODE,
  type Project,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';
import { inside, scriptedProject, startAgent } from './support.ts';

const world = sharedWorld().enter();
const [allowed, other] = await Promise.all([hostListener(), hostListener()]);
const events: ProgressEvent[] = [];
let project: Project;
let mine: SandboxFolder;
let theirs: SandboxFolder;
let agent: CodingAgentContainer;

/** A server on this machine that gives back what it is sent. */
async function hostListener() {
  const server = createServer((request, response) => request.pipe(response));
  const listener = { port: 0, connections: 0 };
  await once(server.on('connection', () => listener.connections++).listen(0, '127.0.0.1'), 'listening');
  afterAll(() => void server.close());
  listener.port = (server.address() as AddressInfo).port;
  return listener;
}

// Serves /www. On a WebSocket it speaks first, and then repeats each short message.
const WEB_SERVER = `
  const frame = (text) => Buffer.from([0x81, text.length, ...Buffer.from(text)]);
  http
    .createServer(({ url }, response) => response.end(fs.readFileSync('/www' + (url === '/' ? '/index.html' : url))))
    .on('upgrade', ({ headers }, socket) => {
      const key = headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
      const accept = 'Sec-WebSocket-Accept: ' + require('node:crypto').hash('sha1', key, 'base64');
      socket.write(['HTTP/1.1 101 OK', 'Upgrade: websocket', 'Connection: Upgrade', accept, '', ''].join('\\r\\n'));
      socket.on('error', () => {}).write(frame('welcome'));
      socket.on('data', (bytes) => socket.write(frame(bytes.subarray(6).map((byte, i) => byte ^ bytes[2 + (i % 4)]))));
    })
    .listen(80, () => console.log('listening'));`;

const throughProxy = (port: number, flags = '') =>
  `curl -sS --noproxy "" --proxytunnel --proxy "$HTTPS_PROXY" ${flags} http://127.0.0.1:${port}`;

beforeAll(async () => {
  const web = webService(basePort(), {
    image: NODE,
    command: ['node', '-e', WEB_SERVER],
    volumes: ['./public:/www:ro'],
  });
  const files = { 'compose.yaml': { services: { web } }, 'public/index.html': 'Hello' };
  project = await scriptedProject(world, 'app', { allow: [`127.0.0.1:${allowed.port}`] }, files);
  mine = await project.createSandbox('mine', '--up');
  theirs = await project.createSandbox('theirs', '--up');
  agent = await startAgent(mine, { onEvent: (event) => events.push(event) });
  return () => agent.stop();
});

describe('it can use its stack', () => {
  test('by both names, and sees its own edits served', async () => {
    const port = mine.port('web');
    expect(agent.variables).toEqual({
      WEB_PORT: `${port}`,
      KTRDR_API_URL: `http://host.docker.internal:${port}`,
    });
    const script =
      'printf Edited >public/new.html; curl -sS "$KTRDR_API_URL/new.html" "localhost:$WEB_PORT/new.html"';
    expect(await inside(agent, script)).toBe('EditedEdited');
    expect(statSync(`${mine.path}/public/new.html`).uid).toBe(statSync(mine.path).uid);
  });

  test('over plain TCP, with many connections at once', async () => {
    const ask = `exec 3<>/dev/tcp/127.0.0.1/$WEB_PORT; printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3; tail -n 1 <&3`;
    expect(await inside(agent, `seq 40 | xargs -P 8 -n 1 bash -c '${ask}'`)).toBe('Hello'.repeat(40));
  });

  test('over a WebSocket, in both directions', async () => {
    const talk = `(async () => {
      for (const host of ['localhost', 'host.docker.internal']) {
        const socket = new WebSocket('ws://' + host + ':' + process.env.WEB_PORT);
        const hear = async () => console.log((await events.once(socket, 'message'))[0].data);
        await hear();
        socket.send(host);
        await hear();
      }
      process.exit();
    })()`;
    expect(await agent.exec(['node', '--no-warnings', '--experimental-websocket', '-e', talk])).toMatchObject(
      {
        status: 0,
        output: 'welcome\nlocalhost\nwelcome\nhost.docker.internal\n',
      },
    );
  });

  test('after 1500 connections were reset, as a load test does', async () => {
    const flood = `(async () => {
      for (let round = 0; round < 30; round++) {
        await Promise.all(Array.from({ length: 50 }, async () => {
          const socket = net.connect(new URL(process.env.KTRDR_STACK_URL).port, '127.0.0.1');
          socket.write('POST /?arg=help HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n');
          await events.once(socket, 'data');
          socket.resetAndDestroy();
        }));
      }
    })()`;
    expect(await agent.exec(['node', '-e', flood])).toMatchObject({ status: 0, output: '' });
    expect(await inside(agent, 'curl -sS "$KTRDR_API_URL"')).toBe('Hello');
  });

  test(
    '`stack` shows it and restarts the same container, whatever the Compose file now says',
    NEEDS_CGROUPS,
    async () => {
      const container = await mine.container('web');
      expect(await inside(agent, 'stack status')).toMatch(
        new RegExp(`^web +running +localhost:${mine.port('web')}$`),
      );
      expect(
        await inside(agent, 'echo broken >compose.yaml; stack restart web; git checkout -q compose.yaml'),
      ).toBe('Restarted web');
      expect(await mine.container('web')).toBe(container);
      await eventually(async () =>
        expect(await inside(agent, 'stack logs web -n 5')).toBe('web | listening\nweb | listening'),
      );
    },
  );

  test("`stack` knows no other sandbox's containers", async () => {
    const result = await agent.exec(['stack', 'restart', await theirs.container('web')]);
    expect(result).toMatchObject({ status: 1, output: expect.stringContaining('There are: web') });
  });
});

describe('it is contained', () => {
  test('with no privileges, no network, and no Docker', async () => {
    const status = await inside(agent, 'cat /proc/self/status');
    expect(status).toMatch(/CapPrm:\s+0+\nCapEff:\s+0+\nCapBnd:\s+0+\n/);
    expect(status).toMatch(/NoNewPrivs:\s+1/);
    expect(await inside(agent, 'tail -n +2 /proc/net/route'), 'routes').toBe('');
    expect(await inside(agent, 'find /run /var/run -type s')).toBe('');
    const [{ HostConfig, Mounts }] = JSON.parse(
      await world.docker('inspect', `ktrdr-coding-agent-${mine.id}`),
    );
    expect(HostConfig.NetworkMode).toBe('none');
    const writable = Mounts.flatMap(({ RW, Source }: { RW: boolean; Source: string }) =>
      RW ? [Source] : [],
    );
    expect(new Set(writable)).toEqual(new Set([mine.path, join(agentFolder(mine.id), 'git')]));
  });

  test('with limits on memory and processes', NEEDS_CGROUPS, async () => {
    const [{ HostConfig }] = JSON.parse(await world.docker('inspect', `ktrdr-coding-agent-${mine.id}`));
    expect(HostConfig).toMatchObject({ Memory: 8 * 1024 ** 3, PidsLimit: 4096 });
  });

  test('from another sandbox and from other ports of the host', async () => {
    expect(await httpText(theirs.url('web'))).toBe('Hello');
    for (const port of [theirs.port('web'), other.port, allowed.port]) {
      for (const host of ['localhost', 'host.docker.internal']) {
        expect((await agent.exec(`curl -sS ${host}:${port}`)).status).toBe(7);
      }
    }
    expect(other.connections + allowed.connections).toBe(0);
  });

  test('the proxy refuses what is not listed, and says once how to allow it', async () => {
    const { output } = await agent.exec(`${throughProxy(other.port)}; ${throughProxy(other.port)}`);
    expect(output).toContain('403');
    expect(other.connections).toBe(0);
    expect(events.filter(({ type }) => type === 'notice')).toEqual([
      {
        type: 'notice',
        code: 'request-refused',
        subject: 'agent',
        message: `The agent was refused 127.0.0.1:${other.port}`,
        hint: expect.stringContaining(`agent: { allow: ["127.0.0.1:${other.port}"] }`),
      },
    ]);
  });

  test('the proxy carries 20 MB to a listed host and back, unchanged', async () => {
    const echoed = throughProxy(allowed.port, '--data-binary @/tmp/data');
    expect(
      await inside(
        agent,
        `head -c 20000000 /dev/urandom >/tmp/data; ${echoed} | cmp - /tmp/data && echo same`,
      ),
    ).toBe('same');
  });

  test('its edits to the settings and to .env.sandbox change nothing, and agents run side by side', async () => {
    const settings = JSON.stringify({ agent: { image: 'none', allow: [`127.0.0.1:${other.port}`] } });
    const tamper = `echo '${settings}' >ktrdr.yaml; echo WEB_PORT=${other.port} >.env.sandbox`;
    await theirs.ktrdrOk(['agent', 'exec', '--', 'sh', '-c', tamper]);
    const { stdout, stderr } = await theirs.ktrdr([
      'agent',
      'exec',
      '--',
      'sh',
      '-c',
      `echo $WEB_PORT; ${throughProxy(other.port)}`,
    ]);
    expect(stdout).toBe(`${theirs.port('web')}\n`);
    expect(stderr).toContain('The agent was refused');
    expect(other.connections).toBe(0);
  });

  test("a ktrdr.yaml that it has broken doesn't keep the next agent from fixing it", async () => {
    theirs.write({ 'ktrdr.yaml': 'agent: [' });
    await theirs.ktrdrOk(['agent', 'exec', '--', 'git', 'checkout', 'ktrdr.yaml']);
    expect(theirs.read('ktrdr.yaml')).toBe(project.read('ktrdr.yaml'));
  });

  test('a sandbox has one agent at a time', async () => {
    const { status, stderr } = await mine.ktrdr(['agent', 'exec', '--', 'true']);
    expect([status, stderr]).toEqual([1, expect.stringContaining('already running in mine')]);
    expect(await inside(agent, 'echo unharmed')).toBe('unharmed');
  });

  test('`destroy` says that it would end the agent', async () => {
    const { stderr } = await mine.ktrdr(['sandbox', 'destroy'], { input: 'n\n' });
    expect(stderr).toContain(`A coding agent that is running now (process ${process.pid})`);
  });

  test('a mount that it has made a symlink is not followed', async () => {
    world.write({ 'private/index.html': 'Private' });
    expect(
      await agent.exec(`mv public was; ln -s ${world.path}/private public; stack restart web`),
    ).toMatchObject({
      status: 1,
      output: expect.stringContaining('The path public leads through a symlink'),
    });
    const refused = await mine.ktrdr(['sandbox', 'up']);
    expect([refused.status, refused.stderr]).toEqual([
      1,
      expect.stringContaining(`public → ${world.path}/private`),
    ]);
    expect(await httpText(mine.url('web'))).toBe('Hello');
  });

  test('that symlink is followed once the user says so', NEEDS_CGROUPS, async () => {
    await mine.ktrdrOk(['sandbox', 'up', '--trust-stack-changes']);
    await inside(agent, 'stack restart web');
    await eventually(async () => expect(await httpText(mine.url('web'))).toBe('Private'));
  });
});
