import type { Command, RunOptions } from '../system/process.ts';
import { lines } from '../system/text.ts';
import type { ContainerDetails } from './containers.ts';
import { dockerCommand, type Engine, tryDocker } from './engine.ts';

const TCP_LISTEN = '0A';
// As the kernel prints them: 127.0.0.0/8, the same mapped into IPv6, and ::1.
const LOOPBACK = /^((0{16}FFFF0000)?[0-9A-F]{6}7F|0{24}01000000)$/;

export function execCommand(
  engine: Engine,
  container: string,
  argv: readonly string[],
  tty = false,
): Command {
  return dockerCommand(engine, ['exec', '--interactive', ...(tty ? ['--tty'] : []), container, ...argv]);
}

export async function succeedsIn(
  engine: Engine,
  container: string,
  argv: readonly string[],
  options?: RunOptions,
): Promise<boolean> {
  return (await tryDocker(engine, ['exec', container, ...argv], options)).status === 0;
}

/** The container's own health command, from its image or its Compose file. */
export function healthCommandOf({ Config }: ContainerDetails): string[] | undefined {
  const [kind, ...command] = Config.Healthcheck?.Test ?? [];
  if (kind === 'CMD-SHELL') return [...(Config.Shell ?? ['/bin/sh', '-c']), ...command];
  return kind === 'CMD' ? command : undefined;
}

/** Compose 2.26 passes `expose` on as it was written: perhaps a range, perhaps with no protocol. */
export function exposedTcpPorts({ Config }: ContainerDetails): number[] {
  return Object.keys(Config.ExposedPorts ?? {}).flatMap((exposed) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?(?:\/tcp)?$/.exec(exposed) ?? [];
    if (!first) return [];
    return Array.from({ length: Number(last) - Number(first) + 1 }, (_, offset) => Number(first) + offset);
  });
}

/**
 * Whether other containers could connect to one of `ports`, and then a command succeeds. It takes one `docker exec`,
 * as each is slow. False too when the image has no `sh` or `cat`.
 */
export async function listensAndSucceeds(
  engine: Engine,
  container: string,
  { ports, argv }: { ports: readonly number[]; argv: readonly string[] },
  options?: RunOptions,
): Promise<boolean> {
  const script = 'cat /proc/net/tcp /proc/net/tcp6; exec "$@" >/dev/null';
  const { status, stdout } = await tryDocker(
    engine,
    ['exec', container, 'sh', '-c', script, 'sh', ...argv],
    options,
  );
  return status === 0 && parseListeningPorts(stdout).some((port) => ports.includes(port));
}

function parseListeningPorts(table: string): number[] {
  return lines(table).flatMap((row) => {
    const [, local = '', , state] = row.trim().split(/\s+/);
    const [address = '', port = ''] = local.split(':');
    return state === TCP_LISTEN && !LOOPBACK.test(address) ? [Number.parseInt(port, 16)] : [];
  });
}
