// Checks of what agents and plans need. None of them fails a user who only wants sandboxes.
import { agentOfImage, isCurrent } from '../agent/container/image.ts';
import { accessOf, assertConfigured, chooseKind, defaultImage } from '../agent/kinds/kinds.ts';
import { findImage } from '../docker/images.ts';
import { DEFAULT_SETTINGS, type Settings } from '../project/settings.ts';
import type { Check, Outcome } from './check.ts';
import type { Context } from './context.ts';

export const AGENT_CHECKS: Check[] = [
  { name: 'agent credential', run: checkCredential, optional: true },
  { name: 'agent image', run: checkImage, optional: true },
];

async function checkCredential(context: Context): Promise<Outcome> {
  const kind = chooseKind(await agentSettings(context));
  const access = accessOf(kind, process.env);
  assertConfigured(kind, access);
  const found = access
    .filter(({ isConfigured }) => isConfigured)
    .map(({ api, credential }) => `${credential?.variable ?? api.baseUrlVariable} is set`);
  return found.join(', ') || 'none is set, and agent.command may need none';
}

async function checkImage(context: Context): Promise<Outcome> {
  const settings = await agentSettings(context);
  const image = settings.image ?? defaultImage(chooseKind(settings));
  const { engine } = await context.engine();
  const found = await findImage(engine, image, context.operation);
  if (isCurrent(image, found)) return `${image} is here`;
  return agentOfImage(image)
    ? {
        detail: found
          ? `${image} has another release than the tested one, so the next agent takes a few minutes to rebuild it`
          : `${image} isn't built yet, which takes the first agent a few minutes`,
        hint: 'To build it now: ktrdr agent build',
      }
    : {
        detail: `${image} isn't here, so the first agent will try to pull it`,
        hint: "Build or pull it now, or correct agent.image in the main checkout's ktrdr.yaml.",
      };
}

async function agentSettings({ project }: Context): Promise<Settings['agent']> {
  return ((await project())?.settings ?? DEFAULT_SETTINGS).agent;
}
