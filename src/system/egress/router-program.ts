// The program of a closed network's router container. It forwards the published ports in, and is the only way out.
// Its log is one line of JSON when it is ready, and one for each host that it refuses.
import { once } from 'node:events';
import { parseAllowList } from './allow.ts';
import { allowProxy } from './allow-proxy.ts';
import { type Forward, forward } from './forward.ts';

export interface RouterConfig {
  proxyPort: number;
  allow: string[];
  /** The public subnets that the host is on, which the container can't see. */
  localRanges: string[];
  forwards: Forward[];
}

export type RouterEvent = { type: 'ready' } | { type: 'refused'; message: string; hint: string };

/** A service can ask for any number of hosts. */
const MAX_REFUSALS = 50;

const log = (event: RouterEvent) => process.stdout.write(`${JSON.stringify(event)}\n`);

async function main({ proxyPort, allow, localRanges, forwards }: RouterConfig): Promise<void> {
  const refused = new Set<string>();
  const warn = (message: string, hint: string) => {
    if (refused.has(message) || refused.size >= MAX_REFUSALS) return;
    refused.add(message);
    log({ type: 'refused', message, hint });
  };
  const client = { name: 'A service', plainHttp: true, localRanges };
  const proxy = allowProxy(parseAllowList(allow), warn, process.env, client).listen(proxyPort);
  await Promise.all([once(proxy, 'listening'), ...forwards.map(forward)]);
  log({ type: 'ready' });
}

void main(JSON.parse(process.env.ROUTER_CONFIG ?? '') as RouterConfig);
