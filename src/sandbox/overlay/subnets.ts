import { createHash } from 'node:crypto';
import type { ComposeModel, ComposeNetwork } from '../../docker/model.ts';
import { type Block, formatBlock, overlaps, parseBlock, sizeOf } from '../../system/cidr.ts';
import { bestEffort, KtrdrError } from '../../system/errors.ts';
import type { Sandbox, SandboxSubnet } from '../record/sandbox.ts';
import { ownNetworks } from './network-plan.ts';

// Docker's own pools end at about 31 networks, so ours come from elsewhere. Later pools serve when a VPN covers the first.
const POOLS = [
  '10.208.0.0/12',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '172.16.0.0/12',
  '192.168.0.0/16',
  'fd6b:7472::/32',
  'fd00::/8',
].map(parseBlock);
const DEFAULT_PREFIX = 24;
const MAX_TRIES = 8192n;

/** A subnet for each of the sandbox's own networks that overlaps none in `taken`. Existing subnets are kept. */
export function planSubnets(
  sandbox: Sandbox,
  model: ComposeModel,
  taken: () => string[],
  closed = false,
): SandboxSubnet[] {
  const wanted = Object.entries(ownNetworks({ model, sandbox, closed })).flatMap(([network, definition]) =>
    subnetsWanted(definition).map((original) => ({ network, original })),
  );
  const ours = [
    ...sandbox.subnets.map(({ cidr }) => cidr),
    ...wanted.flatMap(({ original }) => original ?? []),
  ];
  let avoid: Block[] | undefined;
  return wanted.map(({ network, original }) => {
    const kept = sandbox.subnets.find((subnet) => subnet.network === network && subnet.original === original);
    if (kept) return kept;
    avoid ??= [...taken(), ...ours].map(parseBlock);
    const size = original ? parseBlock(original) : { bits: 32 as const, prefix: DEFAULT_PREFIX };
    const block = freeBlock(size, `${sandbox.id}/${network}`, avoid);
    avoid.push(block);
    return { network, cidr: formatBlock(block), original };
  });
}

/** The subnets that the file names, and `undefined` for the IPv4 one that Docker would otherwise pick. */
function subnetsWanted(network: ComposeNetwork): (string | undefined)[] {
  if ((network.driver ?? 'bridge') !== 'bridge' || (network.ipam?.driver ?? 'default') !== 'default')
    return [];
  const named = (network.ipam?.config ?? []).flatMap(({ subnet }) => subnet ?? []);
  const needsIPv4 = network.enable_ipv4 !== false && !named.some((subnet) => !subnet.includes(':'));
  return needsIPv4 ? [...named, undefined] : named;
}

function pools(): Block[] {
  const preferred = process.env.KTRDR_SUBNETS;
  if (!preferred) return POOLS;
  const block = preferred.includes('/') && bestEffort(() => parseBlock(preferred));
  if (block) return [block, ...POOLS];
  const hint = 'Give it a range such as 198.18.0.0/16, or unset it.';
  throw new KtrdrError('usage', `KTRDR_SUBNETS is not an address range: ${preferred}`, { hint });
}

/** The search starts at a place that `seed` picks, so that users who share an engine seldom pick the same. */
function freeBlock({ bits, prefix }: Omit<Block, 'start'>, seed: string, avoid: readonly Block[]): Block {
  const size = sizeOf({ bits, prefix, start: 0n });
  const offset = BigInt(createHash('sha256').update(seed).digest().readUInt32BE());
  for (const pool of pools().filter((candidate) => candidate.bits === bits && candidate.prefix <= prefix)) {
    const count = sizeOf(pool) / size;
    for (let tried = 0n; tried < count && tried < MAX_TRIES; tried++) {
      const block = { bits, prefix, start: pool.start + ((offset + tried) % count) * size };
      if (!avoid.some((other) => overlaps(block, other))) return block;
    }
  }
  throw new KtrdrError('no-free-subnet', `No private /${prefix} subnet is free`, {
    hint: 'Use a smaller subnet in the Compose file, or remove networks that you no longer need.',
  });
}
