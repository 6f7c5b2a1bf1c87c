// What the overlay needs to know to close an untrusted sandbox's network.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { ComposeModel } from '../../docker/model.ts';
import { registriesFor } from '../../project/registries.ts';
import type { Settings } from '../../project/settings.ts';
import { parseAllowList } from '../../system/egress/allow.ts';
// oxlint-disable-next-line import/default -- the bundler makes that export.
import PROGRAM from '../../system/egress/router-program.ts?node';
import { writeAtomic } from '../../system/files.ts';
import { publicRanges } from '../../system/network.ts';
import type { ClosedNetwork } from '../overlay/draft.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { helperImage, readTrust, saveTrust } from '../record/trust.ts';
import { startCommands } from './start-commands.ts';

const PROXY_VARIABLES = ['https_proxy', 'HTTPS_PROXY', 'no_proxy', 'NO_PROXY'];
const ON_LOOPBACK = /(^|[/@])(localhost|127\.[\d.]+|\[::1\])(:\d+)?\/?$/;

/** Undefined for a trusted sandbox. */
export function closedNetworkOf(sandbox: Sandbox, { agent }: Settings): ClosedNetwork | undefined {
  const { trusted, registries = [] } = readTrust(sandbox.id);
  if (trusted) return undefined;
  // A wrong entry must be an error here, and not a crash in the container.
  parseAllowList(agent.allow);
  // A container can't reach a proxy on this machine's loopback address.
  const isUsable = (name: string) => /^no_/i.test(name) || !ON_LOOPBACK.test(process.env[name] ?? '');
  return {
    allow: agent.allow,
    registries: agent.registries === false ? [] : registries,
    image: helperImage({ agent }),
    program: programPath(sandbox),
    localRanges: publicRanges(),
    proxyVariables: Object.fromEntries(
      PROXY_VARIABLES.filter(isUsable).map((name) => [name, process.env[name]]),
    ),
  };
}

/** Writes the router's program. The first time, it records which registries the stack needs, so later edits open no more. */
export function prepareClosedNetwork(sandbox: Sandbox, settings: Settings, model: ComposeModel): void {
  const trust = readTrust(sandbox.id);
  if (trust.trusted) return;
  if (!existsSync(programPath(sandbox))) writeAtomic(programPath(sandbox), PROGRAM, 0o644);
  if (trust.registries) return;
  const hooks = (settings.hooks.up ?? []).flatMap(({ service, run }) => (service ? [run] : []));
  saveTrust(sandbox.id, {
    ...trust,
    registries: registriesFor([startCommands(model, sandbox), ...hooks].join('\n')),
  });
}

/** Named by its content, so that Compose recreates the router after an upgrade. */
function programPath({ id }: Sandbox): string {
  return statePath(id, `router-${createHash('sha256').update(PROGRAM).digest('hex').slice(0, 12)}.cjs`);
}
