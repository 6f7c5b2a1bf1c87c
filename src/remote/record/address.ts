import { KtrdrError } from '../../system/errors.ts';

export type Address = SshAddress | ClusterAddress;

export interface SshAddress {
  kind: 'ssh';
  /** `[USER@]HOST`, where the host may be an alias in the user's ssh config. */
  destination: string;
  port?: string;
}

export interface ClusterAddress {
  kind: 'k8s';
  context: string;
  namespace: string;
}

const SSH = /^ssh:\/\/(\w[\w.@-]*@)?(?:(\w[\w.-]*)|\[([\da-f:.]+)\])(?::([1-9]\d{0,4}))?\/?$/i;
// A context's name may have slashes, as on EKS.
const CLUSTER = /^k8s:\/\/(.+)\/([a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?)\/?$/;
const MAX_PORT = 65535;

export function parseAddress(url: string): Address {
  const [, user = '', name, ipv6, port] = SSH.exec(url) ?? [];
  const machine = name ?? ipv6;
  if (machine && Number(port ?? 0) <= MAX_PORT) return { kind: 'ssh', destination: user + machine, port };
  const [, context, namespace] = CLUSTER.exec(url) ?? [];
  if (context && namespace) return { kind: 'k8s', context, namespace };
  // The text isn't repeated, as it may hold a password.
  throw new KtrdrError('usage', "That is not a host's address", {
    hint: 'Use ssh://[USER@]HOST[:PORT] or k8s://CONTEXT/NAMESPACE.',
  });
}
