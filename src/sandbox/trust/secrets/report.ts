import type { Notice } from '../../../system/operation.ts';
import type { Withheld } from '../../record/trust.ts';
import type { Stack } from '../../stack/stack.ts';
import { WHOLE_FILE } from './files.ts';
import { type Vault, variableOf } from './vault.ts';

/** Names all that an untrusted sandbox has a placeholder for. Undefined if there is nothing. */
export function withheldNotice(
  { sandbox, settings }: Stack,
  vault: Vault,
  withheld: Withheld,
): Notice | undefined {
  const isHidden = (name: string) => !settings.agent.secrets.includes(name);
  const line = (names: string[], place: string) =>
    names.length > 0 ? [`${[...new Set(names)].join(', ')} ${place}`] : [];
  const inFiles = Object.entries(vault.files).flatMap(([file, { values }]) => {
    if (!isHidden(file)) return [];
    const names = values.map(({ name }) => variableOf(name));
    return names.includes(WHOLE_FILE) ? [file] : line(names.filter(isHidden), `in ${file}`);
  });
  const outside = withheld.values.map(({ name }) => name);
  const lines = [
    ...inFiles,
    ...line(Object.keys(withheld.shell), 'from your shell'),
    ...line(outside, 'from outside its folder'),
    ...Object.keys(withheld.paths).map((path) => `${path}, which is mounted empty`),
  ];
  if (lines.length === 0) return undefined;
  return {
    code: 'secrets-withheld',
    subject: sandbox.name,
    message: [`Sandbox ${sandbox.name} is untrusted, so it has placeholders for:`, ...lines].join('\n  '),
    hint: "To let one through, list it under agent.secrets in the main checkout's ktrdr.yaml. 'ktrdr sandbox trust' puts them all back.",
  };
}
