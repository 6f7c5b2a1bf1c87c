// Checks of the project's settings and its stack.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { canMount } from '../docker/capabilities.ts';
import { BRANCH_KEYS, SETTINGS_FILE } from '../project/settings.ts';
import { ignoredSettings } from '../sandbox/record/settings.ts';
import { isInside } from '../system/files.ts';
import { plural } from '../system/text.ts';
import type { Check, Outcome } from './check.ts';
import type { Context } from './context.ts';
import { checkMainStack } from './main-stack.ts';

export const PROJECT_CHECKS: Check[] = [
  { name: 'configuration', run: checkSettings },
  { name: 'branch configuration', run: checkBranchSettings },
  { name: 'stack', run: checkStack },
  { name: 'main stack', run: checkMainStack },
  { name: 'project mount', run: checkProjectMount },
];

async function checkSettings(context: Context): Promise<Outcome> {
  const project = await context.project();
  if (!project) return `${context.cwd} is not in a git repository, so no project was checked`;
  const { name, settings, settingsText } = project;
  const file = `${settingsText === undefined ? 'no' : 'a valid'} ${SETTINGS_FILE}`;
  const where = (await context.sandbox()) ? ' in the main checkout' : '';
  return `project ${name}, ${plural(settings.slots, 'slot')}, ${file}${where}`;
}

async function checkBranchSettings(context: Context): Promise<Outcome> {
  const sandbox = await context.sandbox();
  if (!sandbox) return undefined;
  const ignored = await ignoredSettings(sandbox);
  if (ignored) return { detail: ignored.message, hint: ignored.hint };
  const keys = BRANCH_KEYS.join(', ');
  return existsSync(join(sandbox.path, SETTINGS_FILE))
    ? `a valid ${SETTINGS_FILE} in sandbox ${sandbox.name}, from which only these keys count: ${keys}`
    : `no ${SETTINGS_FILE} in sandbox ${sandbox.name}, so all settings are the main checkout's`;
}

async function checkStack(context: Context): Promise<Outcome> {
  const shared = (await context.stack())?.findings.filter(
    ({ kind }) => kind === 'shared' || kind === 'blocked',
  ).length;
  if (shared === undefined) return undefined;
  return shared === 0 ? 'all of it can be isolated' : `${plural(shared, 'thing')} can't be isolated`;
}

async function checkProjectMount(context: Context): Promise<Outcome> {
  const { engine, remoteHost } = await context.engine();
  const folder = (await context.project())?.repository.path;
  if (!folder || remoteHost) return undefined;
  // An earlier mount may have left an empty folder of this name in the engine's virtual machine.
  if (await canMount(engine, join(folder, '.git'), context.operation)) return `Docker sees ${folder}`;
  const services = Object.values((await context.stack().catch(() => undefined))?.model.services ?? {});
  const isMounted = services
    .flatMap(({ volumes = [] }) => volumes)
    .some(({ type, source = '' }) => type === 'bind' && isInside(folder, source));
  return {
    detail: `Docker can't see ${folder}, so ${isMounted ? "the stack's mounts would be empty" : 'no agent can start'}`,
    hint: "Share its parent folder, where sandboxes go too, with Docker's virtual machine, or move the project into your home folder.",
    fatal: isMounted,
  };
}
