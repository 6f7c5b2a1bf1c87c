import type { Command, RunOptions } from '../system/process.ts';
import type { ContainerDetails } from './containers.ts';
import { dockerCommand, type Engine, tryDocker } from './engine.ts';
import WHEN_LISTENING from './when-listening.sh?raw';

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
 * `argv`, but it fails without running until other containers could connect to one of `ports`. The look and the
 * command share one `docker exec`, as each is slow. It always fails in an image with no `sh`.
 */
export function whenListening(ports: readonly number[], argv: readonly string[]): string[] {
  const hex = ports.map((port) => port.toString(16).toUpperCase().padStart(4, '0'));
  return ['sh', '-c', WHEN_LISTENING, 'sh', ` ${hex.join(' ')} `, ...argv];
}
