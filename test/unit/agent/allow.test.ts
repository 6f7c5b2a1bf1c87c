import { describe, expect, test } from 'vitest';
import {
  type Destination,
  formatDestination,
  isListed,
  parseAllowList,
  parseDestination,
  usableAddresses,
} from '../../../src/system/egress/allow.ts';

function destination(text: string): Destination {
  const parsed = parseDestination(text);
  if (!parsed) throw new Error(`${text} is no destination`);
  return parsed;
}

describe('isListed', () => {
  const rules = parseAllowList(['Packages.Example.com', '*.example.org', 'git.example.net:8443', '10.0.0.5']);

  test.each([
    'packages.example.com:443',
    'PACKAGES.example.com.:443',
    'a.example.org',
    'a.b.example.org',
    'git.example.net:8443',
    '10.0.0.5:443',
  ])('allows %s', (asked) => expect(isListed(rules, destination(asked))).toBe(true));

  test.each([
    'packages.example.com:22',
    'x.packages.example.com',
    'example.org',
    'badexample.org',
    'a.example.org.evil.test',
    'git.example.net',
    '10.0.0.6',
  ])('refuses %s', (asked) => expect(isListed(rules, destination(asked))).toBe(false));

  test('a wildcard never covers an address', () => {
    expect(isListed(parseAllowList(['*.x.1']), destination('10.0.0.1'))).toBe(false);
    expect(isListed([{ host: '*.0.1', port: 443 }], destination('10.0.0.1'))).toBe(false);
  });
});

test.each([
  'https://example.com',
  'example.com/path',
  '*.',
  'a b',
  'example.com:0',
  'example.com:70000',
  '[nope]',
])('the entry %j is an error', (entry) => expect(() => parseAllowList([entry])).toThrow(/agent\.allow has/));

test.each(['example.com', 'example.com:8443', '10.0.0.5', '[fd00::1]:8443'])(
  '%s is shown as it would be listed',
  (entry) => {
    expect(formatDestination(destination(entry))).toBe(entry);
  },
);

describe('usableAddresses', () => {
  const usable = (entries: string[], asked: string, resolved: string[], own: string[] = []) =>
    usableAddresses(parseAllowList(entries), destination(asked), resolved, own);

  test.each([
    '127.0.0.1',
    '127.8.8.8',
    '0.0.0.0',
    '10.1.2.3',
    '172.17.0.1',
    '192.168.1.1',
    '169.254.1.1',
    '100.64.0.1',

    '224.0.0.1',
    '::1',
    '::',
    'fe80::1',
    'fd00::1',
    '::ffff:127.0.0.1',
    '::ffff:10.0.0.1',
    '64:ff9b::a00:1',
  ])('a listed name may not lead to %s', (address) => {
    expect(usable(['example.com'], 'example.com', [address])).toEqual([]);
  });

  test('of a mixed answer, only the public addresses are used', () => {
    const resolved = ['10.0.0.1', '93.184.216.34', '2606:2800:220:1::1'];
    expect(usable(['example.com'], 'example.com', resolved)).toEqual(resolved.slice(1));
  });

  test("this machine's own public address is refused", () => {
    expect(usable(['example.com'], 'example.com', ['93.184.216.34'], ['93.184.216.34'])).toEqual([]);
  });

  test('a private address is used when it is listed too, with that port', () => {
    expect(usable(['npm.corp', '10.0.0.5'], 'npm.corp', ['10.0.0.5', '10.0.0.6'])).toEqual(['10.0.0.5']);
    expect(usable(['npm.corp', '10.0.0.5:8443'], 'npm.corp', ['10.0.0.5'])).toEqual([]);
  });

  test('"*" opens every public host, and neither this machine nor its network', () => {
    expect(isListed(parseAllowList(['*']), destination('example.com:8443'))).toBe(true);
    expect(usable(['*'], 'example.com', ['93.184.216.34', '10.0.0.1'])).toEqual(['93.184.216.34']);
    expect(usable(['*'], '10.0.0.1', ['10.0.0.1'])).toEqual([]);
    expect(usable(['*'], 'localhost', ['127.0.0.1'])).toEqual([]);
  });

  test('listing localhost means loopback', () => {
    expect(usable(['localhost:8443'], 'localhost:8443', ['::1', '10.0.0.1'])).toEqual(['::1']);
  });
});
