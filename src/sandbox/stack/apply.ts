import { compose } from '../../docker/compose.ts';
import { unpauseAll } from '../../docker/containers.ts';
import { docker } from '../../docker/engine.ts';
import { subnetsOutside } from '../../docker/networks.ts';
import { overlaps, parseBlock } from '../../system/cidr.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { forwardOutput, type Operation } from '../../system/operation.ts';
import { recordAnonymousVolumes } from '../belongings.ts';
import { composeProjectOf } from '../environment.ts';
import { sharedVolumesToMake } from '../overlay/volumes.ts';
import { engineOf } from '../sandbox.ts';
import { withEngineChosen } from './engine.ts';
import { reserveSubnets } from './place.ts';
import { type Stack, writeOverlay } from './stack.ts';

export interface ApplyOptions extends Operation {
  build?: boolean;
  /** Lets Compose start the services too, at its own pace. */
  start?: boolean;
}

// An interrupted Compose can leave the engine still making or removing a container.
const PASSING_CONFLICT =
  /is already in use by container|already in progress|marked for removal|already exists/;
const SUBNET_TAKEN = /pool overlaps|networks have overlapping/i;
const PAUSED = /cannot start a paused container/;
const ATTEMPTS = 3;

/** Makes the images, networks, volumes and containers match the files. Call it under the sandbox's lock. */
export async function applyStack(given: Stack, options: ApplyOptions): Promise<Stack> {
  let stack = { ...given, sandbox: await withEngineChosen(given.sandbox, options) };
  const { signal } = options;
  // Compose drops a removed service's container, and with it the only trace of its anonymous volumes.
  stack.sandbox = await recordAnonymousVolumes(stack.sandbox, options);
  for (const name of sharedVolumesToMake({ ...stack, share: stack.settings.share })) {
    await docker(engineOf(stack.sandbox), ['volume', 'create', '--', name], { signal });
  }

  for (let attempt = 1; ; attempt++) {
    try {
      const args = [...upArguments(options), '--remove-orphans'];
      await compose(composeProjectOf(stack.sandbox), args, { signal, onLine: forwardOutput(options) });
      return stack;
    } catch (error) {
      const reason = hasCode(error, 'compose-failed') && attempt < ATTEMPTS ? messageOf(error) : '';
      if (SUBNET_TAKEN.test(reason)) stack = await moveSubnets(stack, options);
      else if (PAUSED.test(reason)) await unpauseAll(engineOf(stack.sandbox), stack.sandbox.id, options);
      else if (!PASSING_CONFLICT.test(reason)) throw error;
    }
  }
}

export function upArguments({ build, start }: ApplyOptions): string[] {
  return ['up', '-d', ...(start ? [] : ['--no-start']), ...(build ? ['--build'] : [])];
}

/** Subnets are chosen without an engine, and an engine in a virtual machine has networks that we can't see from here. */
async function moveSubnets(stack: Stack, operation: Operation): Promise<Stack> {
  const { sandbox } = stack;
  const taken = await subnetsOutside(engineOf(sandbox), sandbox.id, operation);
  const subnets = sandbox.subnets.filter(
    ({ cidr }) => !taken.some((other) => overlaps(parseBlock(other), parseBlock(cidr))),
  );
  const moved = {
    ...stack,
    sandbox: await reserveSubnets({ ...sandbox, subnets }, stack.model, taken, operation),
  };
  writeOverlay(moved);
  return moved;
}
