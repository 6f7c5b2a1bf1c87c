// Which sandbox the user means by a name.
import { heldBranch } from '../../git/refs.ts';
import { slugify } from '../../system/text.ts';
import type { Sandbox } from './sandbox.ts';

/**
 * The sandboxes that go by `typed`. What isn't spelt as a name is a sandbox's branch, or what was typed for `create`.
 * `fix/c++` and `fix/c#` come to the same name, but neither stands for the sandbox of the other.
 */
export async function sandboxesNamed(known: readonly Sandbox[], typed: string): Promise<Sandbox[]> {
  const name = slugify(typed);
  if (name === typed) return known.filter((sandbox) => sandbox.name === name);
  const branches = await Promise.all(known.map(heldBranch));
  return known.filter((sandbox, index) => {
    const branch = branches[index];
    return branch === typed || (sandbox.name === name && slugify(branch ?? '') !== name);
  });
}
