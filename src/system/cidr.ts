import ipaddr from 'ipaddr.js';

/** A block of IPv4 or IPv6 addresses, as numbers. */
export interface Block {
  bits: 32 | 128;
  start: bigint;
  prefix: number;
}

/** A bare address is a block of one. */
export function parseBlock(text: string): Block {
  const [address, prefix] = text.includes('/') ? ipaddr.parseCIDR(text) : [ipaddr.parse(text)];
  const bits = address.kind() === 'ipv4' ? 32 : 128;
  const value = BigInt(`0x${Buffer.from(address.toByteArray()).toString('hex')}`);
  const block: Block = { bits, start: value, prefix: prefix ?? bits };
  return { ...block, start: value - (value % sizeOf(block)) };
}

export function isAddress(text: string): boolean {
  return ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text);
}

export function formatAddress({ bits, start }: Block): string {
  return ipaddr.fromByteArray([...Buffer.from(start.toString(16).padStart(bits / 4, '0'), 'hex')]).toString();
}

export function formatBlock(block: Block): string {
  return `${formatAddress(block)}/${block.prefix}`;
}

export function sizeOf({ bits, prefix }: Block): bigint {
  return 1n << BigInt(bits - prefix);
}

export function overlaps(a: Block, b: Block): boolean {
  return a.bits === b.bits && a.start < b.start + sizeOf(b) && b.start < a.start + sizeOf(a);
}
