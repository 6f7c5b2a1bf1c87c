// A Compose file can mount any folder of this machine. So the approved stack is pinned before untrusted code
// can edit the files, and from then on every command compares the stack with the pin.
import { rmSync } from 'node:fs';
import { inspectContainers } from '../../docker/inspect.ts';
import { bindSources } from '../../docker/mounts.ts';
import { KtrdrError } from '../../system/errors.ts';
import { realPath } from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { readUsersDotenv } from '../files/env-file.ts';
import { engineOf, type Sandbox, statePath } from '../record/sandbox.ts';
import type { Stack } from '../stack/stack.ts';
import { fingerprintStack, type StackFingerprint, stackChanges } from './fingerprint.ts';
import { approveLinks, unknownLinks } from './links.ts';

const FORMAT_VERSION = 1;

declare const approved: unique symbol;

/** A stack that containers may be created and started from. Only `assertApproved` makes one. */
export type ApprovedStack = Stack & { readonly [approved]: true };

/** Containers that were created from an `ApprovedStack`, and may start again. Only `approveRestart` makes one. */
export type ApprovedContainers = { sandbox: Sandbox; ids: string[]; readonly [approved]: true };

export interface ApprovalOptions {
  /** Approves whatever the files now say, symlinks out of the folder included. */
  trustStackChanges?: boolean;
  /** Replaces the check against the pin. Called with the resolved stack before Docker changes. Throw to refuse. */
  approve?: (stack: Stack) => Promise<void>;
}

/** Throws unless the stack may be applied as it is. */
export async function assertApproved(stack: Stack, options: ApprovalOptions): Promise<ApprovedStack> {
  const { approve, trustStackChanges = false } = options;
  if (approve) await approve(stack);
  else if (trustStackChanges) unpinStack(stack.sandbox);
  else {
    const objection = unapprovedChanges(stack);
    if (objection) throw objection;
  }
  approveLinks(stack, trustStackChanges || approve !== undefined);
  return stack as ApprovedStack;
}

/** A restart reads no Compose file, but the engine resolves each mount's symlinks again. */
export async function approveRestart(sandbox: Sandbox, ids: string[]): Promise<ApprovedContainers> {
  const sources = (await inspectContainers(engineOf(sandbox), ids)).flatMap(bindSources);
  const [link] = Object.keys(unknownLinks(sandbox, sources));
  if (!link) return { sandbox, ids } as ApprovedContainers;
  const message = `Not restarted: the mount ${link} leads through a symlink out of the sandbox's folder`;
  throw new KtrdrError('link-untrusted', message, { hint: 'Remove the link.' });
}

/** An error that lists how the stack differs from the pinned one, if it does. */
export function unapprovedChanges(stack: Stack): KtrdrError | undefined {
  const pin = pinOf(stack.sandbox);
  const changes = pin ? stackChanges(pin, currentFingerprint(stack)) : [];
  if (changes.length === 0) return undefined;
  const headline = 'The stack has changes that no one has approved, and untrusted code may have made them:';
  return new KtrdrError('stack-unapproved', [headline, ...changes].join('\n  '), {
    hint: `Undo them, or approve them: ktrdr sandbox up --sandbox ${stack.sandbox.name} --trust-stack-changes`,
  });
}

/** The stack's fingerprint, with its symlinks resolved as they are now. */
export function currentFingerprint({ sandbox, settings, model }: Stack): StackFingerprint {
  // `.env` can choose files and profiles too, so these are the ones in effect.
  const inEffect = { ...settings, compose: sandbox.composeFiles, profiles: sandbox.profiles };
  const variables = { ...readUsersDotenv(sandbox.path), ...sandbox.variables, ...process.env };
  return fingerprintStack({ model, settings: inEffect, variables, realPath });
}

export function pinOf(sandbox: Sandbox): StackFingerprint | undefined {
  return readState<{ facts: StackFingerprint }>(pinFile(sandbox), FORMAT_VERSION)?.facts;
}

export function pinStack(sandbox: Sandbox, facts: StackFingerprint): void {
  writeState(pinFile(sandbox), FORMAT_VERSION, { facts });
}

export function unpinStack(sandbox: Sandbox): void {
  rmSync(pinFile(sandbox), { force: true });
}

function pinFile({ id }: Sandbox): string {
  return statePath(id, 'approved-stack.json');
}
