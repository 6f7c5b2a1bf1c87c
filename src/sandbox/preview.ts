import type { ComposeModel } from '../docker/model.ts';
import { usesPreset } from '../project/preset.ts';
import type { Operation } from '../system/operation.ts';
import { rulesFor } from './files/rewrite-rules.ts';
import { listCheckout, originalTextIn } from './files/rewritten.ts';
import { searchSources, sourceFindings } from './files/source-addresses.ts';
import type { Finding } from './overlay/draft.ts';
import { blankSandbox, type Sandbox } from './record/sandbox.ts';
import { settingsOf } from './record/settings.ts';
import { planStack } from './stack/plan.ts';
import { resolveCompose, withComposeFiles } from './stack/resolve.ts';
import { overlayOf } from './stack/stack.ts';
import { withVariables } from './stack/variables.ts';
import type { Project } from './worktree/identity.ts';

export interface StackPreview {
  model: ComposeModel;
  findings: Finding[];
}

/** Takes the same steps as `up`, with nothing recorded or written. */
export async function previewStack(
  given: Sandbox,
  registered: Sandbox[],
  operation: Operation,
): Promise<StackPreview> {
  const settings = await settingsOf(given);
  const found = await withComposeFiles(given, settings);
  const known = { ...found, preset: found.preset || usesPreset(found.composeFiles) };
  const [source, listing, matches] = await Promise.all([
    resolveCompose(withVariables(known, settings), operation),
    listCheckout(known, settings),
    searchSources(known),
  ]);
  const isReal = given.slot > 0;
  const others = isReal ? registered.filter(({ id }) => id !== given.id) : [];
  const sandbox = await planStack(known, { settings, source, newSlot: isReal ? undefined : 'any' }, others);
  const { model } = source.differsFor(sandbox) ? await source.again(sandbox) : source;
  const originalText = originalTextIn(known, listing);
  const rules = rulesFor({
    sandbox,
    model,
    listing,
    share: settings.share,
    requests: source.requests,
    originalText,
  });
  const { findings } = overlayOf({ model, sandbox, settings }, rules);
  return { model, findings: [...findings, ...sourceFindings(matches, rules, originalText)] };
}

/** An unsaved sandbox record for the checkout, so that its stack can be planned without creating one. */
export function exampleSandbox({ name, repository }: Project): Sandbox | undefined {
  const { path } = repository;
  if (!path) return undefined;
  const identity = { id: `${name}--example`, name: 'example', project: name };
  return blankSandbox({ ...repository, ...identity, path, origin: 'adopted' });
}
