import { expect, test } from 'vitest';
import type { RawPort } from '../../../src/docker/compose.ts';
import { portRequests } from '../../../src/sandbox/ports/requests.ts';

function variablesIn(written: RawPort[], resolved: string[]): (string | undefined)[] {
  const ports = resolved.map((text) => {
    const [published, target, protocol] = text.split(/[:/]/);
    return { published, target: Number(target), protocol };
  });
  const model = { name: 'shop', services: { web: { ports } } };
  return portRequests(model, { web: { ports: written } }).map(({ variable }) => variable);
}

test.each<[RawPort, string | undefined]>([
  ['8080:80', undefined],
  ['$P:80', 'P'],
  ['${P:-8080}:80', 'P'],
  ['${P:?set it: please}:80', 'P'],
  ['${P:-${Q:-8080}}:80', 'P'],
  ['${HOST:-127.0.0.1}:${P}:${INNER:-80}', 'P'],
  ['[::1]:${P}:80/tcp', 'P'],
  [{ published: '${P}', target: 80 }, 'P'],
  ['80${SUFFIX}:80', undefined],
  ['${MAPPING:-8080:80}', undefined],
  ['${PATH}:80', undefined],
])('the variable of %j is %s', (written, variable) => {
  expect(variablesIn([written], ['8080:80'])).toEqual([variable]);
});

test('variables find their ports among ranges, protocols and literals', () => {
  const written = ['${UDP}:53/udp', '7000-7001:7000-7001', '${TCP}:53', '${SECOND}:80', '8080:80'];
  const resolved = ['8080:80', '7000:7000', '7001:7001', '53:53', '54:53/udp', '8081:80'];
  expect(variablesIn(written, resolved)).toEqual([undefined, undefined, undefined, 'TCP', 'UDP', 'SECOND']);
});

test.each([
  [{ command: 'serve --port ${P}' }, 'P'],
  [{ environment: ['LISTEN=:$P'] }, 'P'],
  [{ command: 'serve --port 80' }, undefined],
])('with ${P}:${P} and %j, the variable that moves is %s', (written, variable) => {
  const model = { name: 'shop', services: { web: { ports: [{ published: '80', target: 80 }] } } };
  expect(portRequests(model, { web: { ports: ['${P}:${P}'], ...written } })[0]?.variable).toBe(variable);
});
