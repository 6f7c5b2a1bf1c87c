// Connections to an engine: a Unix socket directly, and anything else (TCP, TLS, ssh) through the docker CLI.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Agent } from 'node:http';
import { connect, type Socket } from 'node:net';
import { DEFAULT_SOCKET, type Engine, resolveEndpoint, withEngine } from './engine.ts';

const STDERR_WAIT_MS = 500;
/** An ssh connection that was idle for long may have been dropped without notice. */
const IDLE_MS = 10_000;

const agents = new Map<string, Agent>();
const dialErrors = new WeakMap<Socket, () => Promise<string>>();

export function agentFor(selected: Engine): Agent {
  const { engine, address } = resolveEndpoint(selected);
  const path = /^unix:\/\/(.+)/.exec(address)?.[1];
  // Without the default socket, `docker` may be Podman's stand-in, which knows where its own is.
  const isDirect = path !== undefined && (path !== DEFAULT_SOCKET || existsSync(path));
  const key = JSON.stringify([engine, address, isDirect]);
  const createConnection = () => (isDirect ? connect(path) : dial(engine));
  // Without a `servername`, Node spends 10 ms on finding one for TLS, which it isn't asked to speak here.
  const options = { keepAlive: !isDirect, timeout: IDLE_MS, servername: '' };
  const agent = agents.get(key) ?? Object.assign(new Agent(options), { createConnection });
  agents.set(key, agent);
  return agent;
}

/** What the docker CLI said, if this failed connection went through it. */
export async function dialError(socket: Socket | null): Promise<string | undefined> {
  return socket ? dialErrors.get(socket)?.() : undefined;
}

function dial(engine: Engine): Socket {
  // One socket serves as both stdin and stdout, because Node's HTTP client needs a real one.
  const child = spawn('/bin/sh', ['-c', 'exec docker system dial-stdio <&3 >&3 3<&-'], {
    cwd: '/',
    env: withEngine(process.env, engine),
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const [stderr, socket] = child.stdio.slice(2) as [Socket, Socket];
  let message = '';
  stderr.setEncoding('utf8').on('data', (chunk: string) => (message += chunk));
  dialErrors.set(socket, () => new Promise((done) => setTimeout(() => done(message.trim()), STDERR_WAIT_MS)));
  // An idle connection must not keep us running.
  stderr.unref();
  child.on('error', (error) => socket.destroy(error)).unref();
  return socket.once('close', () => setTimeout(() => child.kill(), STDERR_WAIT_MS).unref());
}
