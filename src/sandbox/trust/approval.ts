// A Compose file can mount any folder of this machine. So the last trusted stack is pinned, and while the sandbox is
// untrusted, every command compares its stack with the pin.

import { rmSync } from 'node:fs';
import { resolve as resolvePath } from 'node:path';
import { inspectContainers } from '../../docker/inspect.ts';
import { bindSources } from '../../docker/mounts.ts';
import { KtrdrError } from '../../system/errors.ts';
import { isInside, realPath, unlessUnreadable } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { isObject, readState, writeState } from '../../system/state-file.ts';
import { readUsersDotenv } from '../files/env-file.ts';
import { engineOf, type Sandbox, statePath } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { isUntrusted, readTrust, saveTrust } from '../record/trust.ts';
import { prepareStack, type Stack } from '../stack/stack.ts';
import { withVariables } from '../stack/variables.ts';
import { mainStack, movePath } from './baseline.ts';
import { fingerprintStack, type StackFingerprint, stackChanges } from './fingerprint.ts';
import { mapHostPaths } from './host-paths.ts';
import { approveLinks, assertPathsStayInside, resolverFor } from './links.ts';
import { writeMarker } from './marker.ts';
import { outsideValues, shellVariables } from './origins.ts';
import { reachingPaths } from './reach.ts';
import { hideSecrets } from './secrets/hide.ts';
import { ownPasswords } from './secrets/own.ts';
import { readVault, saveVault } from './secrets/vault.ts';

const FORMAT_VERSION = 1;

declare const approved: unique symbol;

/** A stack that containers may be created and started from. Only `assertApproved` makes one. */
export type ApprovedStack = Stack & { readonly [approved]: true };

/** Containers that were created from an `ApprovedStack`, and may start again. Only `approveRestart` makes one. */
export type ApprovedContainers = { sandbox: Sandbox; ids: string[]; readonly [approved]: true };

export interface ApprovalOptions {
  /** Approves whatever the files now say, symlinks out of the folder included. The sandbox stays untrusted. */
  trustStackChanges?: boolean;
  /** Replaces the check against the pin. Called with the resolved stack before Docker changes. Throw to refuse. */
  approve?: (stack: Stack) => Promise<void>;
}

/** Throws unless the stack may be applied. Returns it with placeholders for the secrets that it may not have. */
export async function assertApproved(
  given: Stack,
  options: ApprovalOptions & Operation,
): Promise<ApprovedStack> {
  const { approve, trustStackChanges = false } = options;
  const stack = await withoutSecrets(given, options);
  assertNoProviderInFolder(stack);
  await approve?.(stack);
  approveLinks(stack, trustStackChanges || approve !== undefined);
  if (trustStackChanges && isUntrusted(stack.sandbox.id)) pinStack(stack);
  const objection = approve ? undefined : unapprovedError(stack);
  if (objection) throw objection;
  return stack as ApprovedStack;
}

/** Compose runs a provider on the host. Approving the stack wouldn't cover later edits to that program. */
function assertNoProviderInFolder({ sandbox, model }: Stack): void {
  if (!isUntrusted(sandbox.id)) return;
  for (const [name, { provider }] of Object.entries(model.services)) {
    const program = isObject(provider) && typeof provider.type === 'string' ? provider.type : '';
    if (!program.includes('/') || !isInside(sandbox.path, realPath(resolvePath(sandbox.path, program))))
      continue;
    const message = `Sandbox ${sandbox.name} is untrusted, and the provider of ${name} would run its ${program} on this machine`;
    const hint = `Review its files, and then: ktrdr sandbox trust --sandbox ${sandbox.name}`;
    throw new KtrdrError('hook-untrusted', message, { hint });
  }
}

/** The stack as an untrusted sandbox may have it. Call it under the sandbox's lock. */
export async function withoutSecrets(stack: Stack, operation: Operation): Promise<Stack> {
  if (!isUntrusted(stack.sandbox.id)) return stack;
  const changed = await enforceTrust(stack, operation);
  return changed ? prepareStack(stack.sandbox, { signal: operation.signal }) : stack;
}

/** Brings what an untrusted sandbox may have up to date. Returns whether its stack must be resolved again. */
export async function enforceTrust(stack: Stack, operation: Operation): Promise<boolean> {
  writeMarker(stack.sandbox);
  await ensurePinned(stack.sandbox, operation);
  await trustMainsVariables(stack.sandbox);
  return hideSecrets(stack, operation);
}

/** They may have the sandbox's ports in them, so they are worked out anew. */
async function trustMainsVariables(sandbox: Sandbox): Promise<void> {
  const { variables } = withVariables({ ...sandbox, addedVariables: [] }, await trustedSettingsOf(sandbox));
  const trust = readTrust(sandbox.id);
  saveTrust(sandbox.id, { ...trust, variables: { ...trust.variables, ...variables } });
}

/** A restart reads no Compose file. Each start checks its mounts, and this spares a running container a stop in vain. */
export async function approveRestart(sandbox: Sandbox, ids: string[]): Promise<ApprovedContainers> {
  const sources = (await inspectContainers(engineOf(sandbox), ids)).flatMap(bindSources);
  if (isUntrusted(sandbox.id)) assertPathsStayInside(sandbox, sources);
  return { sandbox, ids } as ApprovedContainers;
}

/** An error that lists the unapproved changes, if there are any. */
export function unapprovedError(stack: Stack): KtrdrError | undefined {
  const changes = unapprovedChanges(stack);
  if (changes.length === 0) return undefined;
  const headline = 'The stack reaches further than before, in ways that no one has approved:';
  return new KtrdrError('stack-unapproved', [headline, ...changes].join('\n  '), {
    hint: `Untrusted code may have made these changes. Undo them, or approve them: ktrdr sandbox up --sandbox ${stack.sandbox.name} --trust-stack-changes`,
  });
}

/**
 * One line for each change that reaches outside an untrusted sandbox, compared with the pin or with `approved`.
 * `approvedIn` is the sandbox whose paths that has.
 */
export function unapprovedChanges(
  stack: Stack,
  approved = pinOf(stack.sandbox),
  approvedIn: Pick<Sandbox, 'path'> = stack.sandbox,
): string[] {
  if (!isUntrusted(stack.sandbox.id)) return [];
  const resolve = resolverFor(stack.sandbox);
  const current = currentFingerprint(stack, (path) => movePath(stack.sandbox, approvedIn)(resolve(path)));
  const reaching = [
    ...reachingPaths(stack, mapHostPaths(stack.model, resolve)),
    ...shellVariables(stack, true).map((name) => ['shell', name]),
    ...Object.keys(outsideValues(stack)).map((name) => ['outside', name]),
  ];
  return stackChanges(approved ?? {}, current, reaching);
}

/** The stack's fingerprint, with its symlinks resolved as they are now. */
export function currentFingerprint(stack: Stack, resolve = resolverFor(stack.sandbox)): StackFingerprint {
  const { sandbox, settings, model } = stack;
  // `.env` can choose files and profiles too, so these are the ones in effect.
  const inEffect = { ...settings, compose: sandbox.composeFiles, profiles: sandbox.profiles };
  const variables = {
    ...unlessUnreadable(() => readUsersDotenv(sandbox.path)),
    ...sandbox.variables,
    ...process.env,
  };
  const origins = { shell: shellVariables(stack, false), outside: outsideValues(stack) };
  return fingerprintStack({ model, settings: inEffect, variables, realPath: resolve, origins });
}

/** Takes the stack as trusted: its reach, its symlinks, and the passwords of its own servers. */
export function pinTrustedStack(stack: Stack): void {
  approveLinks(stack, true);
  keepOwnPasswords(stack.sandbox, stack);
  pinStack(stack);
}

/** Pins the main checkout's stack for a sandbox that has no pin. Without that, all that reaches outside needs approval. */
export async function ensurePinned(sandbox: Sandbox, operation: Operation): Promise<void> {
  if (pinOf(sandbox)) return;
  const main = await mainStack(sandbox, operation);
  if (main) keepOwnPasswords(sandbox, main);
  const facts = main
    ? currentFingerprint(main, (path) => movePath(main.sandbox, sandbox)(realPath(path)))
    : {};
  writeState(pinFile(sandbox), FORMAT_VERSION, { facts });
}

function keepOwnPasswords({ id }: Sandbox, { model }: Stack): void {
  saveVault(id, { ...readVault(id), own: ownPasswords(model) });
}

export function pinOf(sandbox: Pick<Sandbox, 'id'>): StackFingerprint | undefined {
  return readState<{ facts: StackFingerprint }>(pinFile(sandbox), FORMAT_VERSION)?.facts;
}

/** Approves the stack as it is. */
export function pinStack(stack: Stack): void {
  writeState(pinFile(stack.sandbox), FORMAT_VERSION, { facts: currentFingerprint(stack) });
}

export function unpinStack(sandbox: Sandbox): void {
  rmSync(pinFile(sandbox), { force: true });
}

function pinFile({ id }: Pick<Sandbox, 'id'>): string {
  return statePath(id, 'approved-stack.json');
}
