// Checks of what agents and plans need. None of them fails a user who only wants sandboxes.
import { DEFAULT_IMAGE } from '../agent/container/image.ts';
import { missingCredential, modelAccess } from '../agent/models/anthropic.ts';
import { imageId } from '../docker/images.ts';
import { DEFAULT_SETTINGS, type Settings } from '../project/settings.ts';
import type { Check, Outcome } from './check.ts';
import type { Context } from './context.ts';

export const AGENT_CHECKS: Check[] = [
  { name: 'agent credential', run: checkCredential, optional: true },
  { name: 'agent image', run: checkImage, optional: true },
];

async function checkCredential(context: Context): Promise<Outcome> {
  const { command } = await agentSettings(context);
  const { credential } = modelAccess(process.env);
  if (credential) return `${credential.variable} is set`;
  if (command) return 'none is set, and agent.command may need none';
  throw missingCredential();
}

async function checkImage(context: Context): Promise<Outcome> {
  const { image = DEFAULT_IMAGE } = await agentSettings(context);
  const { engine } = await context.engine();
  if (await imageId(engine, image, context.operation)) return `${image} is here`;
  return image === DEFAULT_IMAGE
    ? {
        detail: `${image} isn't built yet, which takes the first agent a few minutes`,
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
