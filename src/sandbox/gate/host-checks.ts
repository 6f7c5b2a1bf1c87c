// The checks that reach a service from the host, through a published port.

import { get } from 'node:http';
import { connect } from 'node:net';
import type { HttpCheck } from '../../project/settings.ts';
import { messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { connectAddress, hostOf, type SandboxPort } from '../record/sandbox.ts';

const STAYS_OPEN_MS = 200;

/** Docker's proxy accepts a connection even when nothing listens, and then closes it. So accepting proves nothing. */
export function keepsConnectionOpen(port: SandboxPort, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: connectAddress(port), port: port.published, signal });
    const finish = (served: boolean) => {
      resolve(served);
      socket.destroy();
    };
    socket.once('connect', () => socket.setTimeout(STAYS_OPEN_MS, () => setImmediate(finish, true)));
    socket.once('data', () => finish(true));
    socket.on('error', () => finish(false)).once('end', () => finish(false));
  });
}

const TIMEOUT_MS = 10_000;
const MAX_BODY_CHARS = 1024 * 1024;

/** What is still wrong, or undefined once the check passes. */
export async function httpProblem(
  check: HttpCheck & { port: SandboxPort },
  operation: Operation,
): Promise<string | undefined> {
  const what = `GET ${check.path}`;
  try {
    const { status, body } = await request(check.port, check.path, operation.signal);
    if (check.optional && (status === 404 || (status >= 300 && status < 400))) {
      notice(operation, {
        code: 'check-skipped',
        subject: check.service,
        message: `${check.service}: ${what} returned ${status}, so that check is skipped`,
      });
      return undefined;
    }
    const problem = status >= 200 && status < 300 ? check.fault?.(body) : `status ${status}`;
    return problem && `${what}: ${problem}`;
  } catch (error) {
    return `${what}: ${messageOf(error)}`;
  }
}

/** Not `fetch`, which refuses some of the preset's ports. */
function request(
  port: SandboxPort,
  path: string,
  signal?: AbortSignal,
): Promise<{ status: number; body: string }> {
  const headers = { host: `${hostOf(port)}:${port.published}` };
  const target = { host: connectAddress(port), port: port.published, path, headers };
  return new Promise((resolve, reject) => {
    const outgoing = get({ ...target, signal, agent: false, timeout: TIMEOUT_MS }, (response) => {
      let body = '';
      response.setEncoding('utf8').on('data', (chunk: string) => {
        body += chunk;
        if (body.length > MAX_BODY_CHARS) response.destroy();
      });
      response.on('error', reject).on('close', () => resolve({ status: response.statusCode ?? 0, body }));
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('no answer'))).on('error', reject);
  });
}
