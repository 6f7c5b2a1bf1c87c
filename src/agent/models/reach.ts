// A model API can fetch pages, search and call servers. That would carry data past the container's closed network.
import { type Destination, parseDestination } from '../../system/egress/allow.ts';
import { isObject } from '../../system/state-file.ts';

/** Something outside that a request asks for. With no `destination`, it may reach any host. */
export interface Reach {
  what: string;
  destination?: Destination;
}

/** A `data:` URL reaches nothing. */
export function reachOfUrl(what: string, text: unknown): Reach[] {
  if (typeof text === 'string' && text.startsWith('data:')) return [];
  const url = URL.parse(String(text));
  // Parsers disagree on where the host is in a URL with a backslash or a user name.
  const isPlain = url?.protocol === 'https:' && String(text).startsWith(`${url.origin}/`);
  return [{ what, destination: isPlain ? parseDestination(url.host) : undefined }];
}

/**
 * Every field of a request, at any depth, since tools can also be declared inside messages. A list gives one entry for
 * each item. Names lose their case and underscores, which some servers ignore. `opaque` fields hold the agent's own data.
 */
export function* fieldsOf(value: unknown, opaque: readonly string[]): Generator<[string, unknown]> {
  if (!isObject(value)) return;
  for (const [key, field] of Object.entries(value)) {
    const name = plainName(key);
    if (opaque.includes(name) || field === null) continue;
    for (const item of [field].flat(8)) {
      yield [name, item];
      yield* fieldsOf(item, opaque);
    }
  }
}

export function plainName(key: string): string {
  return key.replaceAll('_', '').toLowerCase();
}

export function typeOf(value: unknown): string {
  return isObject(value) && typeof value.type === 'string' ? value.type : '';
}
