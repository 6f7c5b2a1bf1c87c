// A secret that was let through, or that the stack's data holds, can turn up in anything that untrusted code writes.
import type { Sandbox } from '../../record/sandbox.ts';
import { readTrust } from '../../record/trust.ts';
import { replacer } from './detect.ts';
import { secretsAmong } from './find.ts';
import { readVault, type Secret, variableOf } from './vault.ts';

/** A development password such as `postgres` is an ordinary word too. */
const TOO_COMMON = /^(.{0,7}|[a-z_-]{0,15})$/s;

/** The real secrets that an untrusted sandbox's files had, and those of this process's environment. */
export function realSecrets({ id }: Pick<Sandbox, 'id'>): Secret[] {
  const { found, tracked } = readVault(id);
  return [...found, ...secretsAmong(process.env)].filter(
    ({ value }) => !TOO_COMMON.test(value) && !tracked.includes(value),
  );
}

/** The placeholders that an untrusted sandbox has, each with the name of the secret that it stands for. */
export function placeholdersOf({ id }: Pick<Sandbox, 'id'>): Secret[] {
  const { files, placeholders } = readVault(id);
  const { shell = {}, values = [] } = readTrust(id).withheld ?? {};
  const settings = [
    ...Object.values(files).flatMap((file) => file.values),
    ...Object.entries(shell).map(([name, placeholder]) => ({ name, placeholder })),
    ...values,
  ];
  return Object.values(placeholders).flatMap((value) => {
    const setting = settings.find(({ placeholder }) => placeholder.includes(value));
    return setting && !TOO_COMMON.test(value) ? { name: variableOf(setting.name), value } : [];
  });
}

/** Returns a function that replaces each real secret with its name, in plain text and in JSON. */
export function secretMask(sandbox: Pick<Sandbox, 'id'>): (text: string) => string {
  const entries = realSecrets(sandbox).flatMap(({ name, value }) => {
    // A private key is masked line by line, as output arrives that way.
    const lines = value
      .split(/\r?\n|\\+n/)
      .filter((line) => !line.startsWith('-----') && !TOO_COMMON.test(line));
    const forms = lines.flatMap((line) => [
      line,
      JSON.stringify(line).slice(1, -1),
      encodeURIComponent(line),
    ]);
    return forms.map((form) => [form, `[secret ${name.replace(/["\\]/g, '')}]`] as const);
  });
  return replacer(new Map(entries));
}

/** Plain data with `mask` applied to each string in it. */
export function maskAll<T>(data: T, mask: (text: string) => string): T {
  if (typeof data === 'string') return mask(data) as T;
  if (Array.isArray(data)) return data.map((item: unknown) => maskAll(item, mask)) as T;
  if (typeof data !== 'object' || data === null) return data;
  return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, maskAll(item, mask)])) as T;
}
