import { composeCommand } from '../docker/compose.ts';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { Command } from '../system/process.ts';
import { approvedProject } from './apply/approved-project.ts';
import { dueBuilds } from './apply/build.ts';
import { runningWriters } from './apply/checked-paths.ts';
import { copyInheritedMounts } from './apply/inherited-mounts.ts';
import { createMountPoints } from './apply/mount-points.ts';
import { declaredMountsOf, servicesWithReplaceableMounts } from './overlay/restarts.ts';
import { withEngineChosen } from './record/engine.ts';
import { composeProjectOf } from './record/environment.ts';
import type { Sandbox } from './record/sandbox.ts';
import { readTrust } from './record/trust.ts';
import { withSandboxData } from './snapshots/unfinished.ts';
import { recordAnonymousVolumes } from './stack/resources.ts';
import { assertIsolated, prepareStack, type Stack, sharingOf } from './stack/stack.ts';
import { type ApprovedStack, assertApproved, unapprovedError, withoutSecrets } from './trust/approval.ts';

/** Subcommands that only inspect or stop a stack, and so need no approval. */
const STARTS_NOTHING =
  'config down events exec help images kill logs ls port ps rm stats stop top version volumes'.split(' ');

const RESOLVES_PATHS = 'build cp create restart run scale start up watch'.split(' ');

/** A `docker compose` command for this sandbox, with an overlay that matches its files as they are now. */
export function composeIn(given: Sandbox, args: readonly string[], operation: Operation): Promise<Command> {
  return withSandboxData(given, operation, async (current) => {
    const prepared = await prepareStack(current, operation);
    const { signal, onEvent } = operation;
    const approved = mayRunCode(args, prepared) && (await assertApproved(prepared, { signal, onEvent }));
    const stack = approved || (await withoutSecrets(prepared, { signal }));
    if (approved) {
      assertIsolated(stack);
      assertImagesCurrent(stack);
      createMountPoints(stack);
    } else {
      const changes = unapprovedError(stack);
      const hint = 'Compose uses them, as they are in the files.';
      if (changes)
        notice(operation, { code: changes.code, subject: current.name, message: changes.message, hint });
    }
    let { sandbox } = stack;
    try {
      // The command may start containers, or remove them.
      sandbox = await recordAnonymousVolumes(await withEngineChosen(sandbox, operation), operation);
      if (approved) {
        await assertNoWriters({ ...approved, sandbox }, args, operation);
        await copyInheritedMounts({ ...stack, sandbox }, operation);
      }
    } catch (error) {
      // `config` needs no engine, and Compose says so itself for the rest.
      if (!hasCode(error, 'docker-unreachable')) throw error;
    }
    return composeCommand(
      approved ? approvedProject({ ...approved, sandbox }) : composeProjectOf(sandbox),
      args,
    );
  });
}

/** An option before the subcommand could hide a start. Stopping runs providers, on the host, and `pre_stop` hooks. */
function mayRunCode([subcommand = 'help']: readonly string[], { model }: Stack): boolean {
  const hasTeardown = Object.values(model.services).some(({ provider, pre_stop }) => provider ?? pre_stop);
  return !STARTS_NOTHING.includes(subcommand) || (hasTeardown && ['down', 'rm', 'stop'].includes(subcommand));
}

/** The caller runs the command, so nothing can be paused while Docker resolves its paths. */
async function assertNoWriters(
  stack: ApprovedStack,
  args: readonly string[],
  operation: Operation,
): Promise<void> {
  const { sandbox, model } = stack;
  if (readTrust(sandbox.id).trusted || !args.some((arg) => RESOLVES_PATHS.includes(arg))) return;
  const input = sharingOf(stack);
  const mountsSubfolder = servicesWithReplaceableMounts(input).length > 0;
  const build = args.some((arg) => /^(--)?(build|watch)(=|$)/.test(arg));
  if (!mountsSubfolder && (await dueBuilds(stack, { ...operation, build })).length === 0) return;
  // A build comes before any start, so only a mount can be replaced by a service that has yet to start.
  const isWriter = (name: string) => declaredMountsOf(input, name).some(({ writable }) => writable);
  const startsWriter = mountsSubfolder && Object.keys(model.services).some(isWriter);
  if (!startsWriter && (await runningWriters(sandbox, operation)).length === 0) return;
  const message = `Sandbox ${sandbox.name} is untrusted, and its code could replace a path with a symlink while Compose ${mountsSubfolder ? 'mounts' : 'builds from'} it`;
  const hint = `Use 'ktrdr sandbox up' or 'exec', which prevent that. Or review its files, and then: ktrdr sandbox trust --sandbox ${sandbox.name}`;
  throw new KtrdrError('link-untrusted', message, { hint });
}

/** Compose would reuse an image that was built while the sandbox had real secrets. */
function assertImagesCurrent({ sandbox, model }: Stack): void {
  const { trusted, outdated } = readTrust(sandbox.id);
  if (trusted || !outdated || !sandbox.engine || !Object.values(model.services).some(({ build }) => build))
    return;
  throw new KtrdrError(
    'stack-unapproved',
    `The images of ${sandbox.name} may date from before it became untrusted`,
    {
      hint: `Rebuild them first: ktrdr sandbox up --sandbox ${sandbox.name}`,
    },
  );
}
