import { listServiceContainers, stopContainers } from '../docker/containers.ts';
import { KtrdrError } from '../system/errors.ts';
import { type Operation, step } from '../system/operation.ts';
import { planChecks } from './gate/checks.ts';
import { passGate } from './gate/gate.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { readTrust } from './record/trust.ts';
import { assertDataComplete, withSandboxData } from './snapshots/unfinished.ts';
import { unknownService } from './stack/services.ts';
import { prepareStack } from './stack/stack.ts';
import { describeSandbox } from './status.ts';
import { assertApproved } from './trust/approval.ts';

export interface RestartOptions extends Operation {
  /** Default: all that have a container, except jobs that have completed. */
  services?: readonly string[];
  /** How long the gate waits. Default: 120. */
  timeoutSeconds?: number;
}

/** Restarts containers as they are, in dependency order, and returns once they serve. Only `up` applies changed files. */
export function restart(given: Sandbox, options: RestartOptions = {}): Promise<Sandbox> {
  return withSandboxData(given, options, async (current) => {
    assertDataComplete(current);
    const { trusted, outdated } = readTrust(current.id);
    if (!trusted && outdated) {
      const message = `The containers of ${current.name} may date from before its untrusted code`;
      throw new KtrdrError('stack-unapproved', message, { hint: `Replace them: ktrdr up ${current.name}` });
    }
    const stack = await assertApproved(await prepareStack(current, options), options);
    const { sandbox } = stack;
    const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, options);
    const names = chooseServices(
      sandbox,
      (await describeSandbox(sandbox, containers)).services,
      options.services,
    );
    const isChosen = ({ service }: { service: string }) => names.includes(service);
    const checks = planChecks(stack).filter(isChosen);

    step(options, `Restarting: ${names.join(', ')}`);
    const ids = containers.filter(isChosen).map(({ id }) => id);
    await stopContainers(engineOf(sandbox), ids, undefined, options);
    await passGate(stack, { ...options, only: names, checks, started: false });
    return sandbox;
  });
}

function chooseServices(
  sandbox: Sandbox,
  statuses: readonly { name: string; state: string }[],
  asked: readonly string[] = [],
): string[] {
  const active = sandbox.services.map(({ name }) => name);
  const unknown = asked.find((name) => !active.includes(name));
  if (unknown !== undefined) throw unknownService(sandbox, unknown);
  const isIn = (name: string, ...states: string[]) =>
    statuses.some((status) => status.name === name && states.includes(status.state));
  const names =
    asked.length > 0 ? [...new Set(asked)] : active.filter((name) => !isIn(name, 'missing', 'completed'));
  const missing = names.find((name) => isIn(name, 'missing'));
  if (names.length > 0 && !missing) return names;
  const message = missing ? `Service ${missing} has no container` : `Sandbox ${sandbox.name} is not running`;
  throw new KtrdrError('service-not-running', message, { hint: `Start it with: ktrdr up ${sandbox.name}` });
}
