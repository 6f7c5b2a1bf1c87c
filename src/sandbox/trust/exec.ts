// Where untrusted code may run commands of its own choice.
import type { ComposeService } from '../../docker/model.ts';
import { KtrdrError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { readTrust } from '../record/trust.ts';
import type { ApprovedStack } from './approval.ts';
import { machineAccess } from './reach.ts';

/** Throws unless the service is in `agent.services`. By default those are the ones that run the sandbox's code anyway. */
export function assertMayExec({ sandbox, settings, model }: ApprovedStack, service: string): void {
  const allowed =
    settings.agent.services ??
    sandbox.services
      .map(({ name }) => name)
      .filter((name) => runsOwnCode(model.services[name] ?? {}, sandbox));
  if (!allowed.includes(service)) {
    const message = `Commands may not run in ${service}. They may run in: ${allowed.join(', ') || 'no service'}`;
    const hint = "The user can list it under agent.services, in the main checkout's ktrdr.yaml.";
    throw new KtrdrError('service-not-allowed', message, { hint });
  }
  if (readTrust(sandbox.id).outdated) {
    const message = 'The containers date from when the sandbox was trusted';
    throw new KtrdrError('service-not-allowed', message, { hint: 'Replace them first: stack rebuild' });
  }
}

function runsOwnCode(service: ComposeService, { path }: Sandbox): boolean {
  const mounted = (service.volumes ?? []).flatMap(({ type, source }) => (type === 'bind' && source) || []);
  const folders = [...mounted, service.build?.context].filter((folder) => folder !== undefined);
  return (
    !machineAccess(service) && folders.some((folder) => folder.startsWith('/') && isInside(path, folder))
  );
}
