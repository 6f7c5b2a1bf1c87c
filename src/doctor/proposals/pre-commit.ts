// A run's commits pass through no git hook, so what a pre-commit hook checks must be among the checks.
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { parseObject } from '../../system/state-file.ts';
import { lines } from '../../system/text.ts';
import type { Checkout } from './checkout.ts';

/** Nothing is staged when a check runs, so these would pass without looking. */
const ON_STAGED_FILES = /staged|--cached|\{(\w+_)?files\}|pretty-quick|\bgit (add|stash)\b/;
const PREAMBLE = /^(#|set |echo |exit 0$)|husky\.sh/;
const CONTROL_FLOW = /^(if|for|while|case|cd|export|\w+=\S*$|\w+=["'$])|\\$|\(\)/;
const OTHER_LANGUAGE = /^#!(?!.*\b(ba|da|z)?sh\b)/;

const commands = z.record(z.string(), z.object({ run: z.string().optional() }));
const lefthook = z.object({ 'pre-commit': z.object({ commands }) });
const hook = z.object({
  entry: z.string().optional(),
  language: z.string().optional(),
  args: z.array(z.string()).default([]),
  pass_filenames: z.boolean().optional(),
});
const framework = z.object({ repos: z.array(z.object({ hooks: z.array(hook) })) });
const hooks = z.object({ 'pre-commit': z.string() });
const manifest = z.object({ 'simple-git-hooks': hooks.optional(), husky: z.object({ hooks }).optional() });

/** The commands of the project's pre-commit hooks that check the whole checkout, by the file that has them. */
export function preCommitCommands({
  files,
  read,
  installedHook = '',
}: Checkout): { source: string; run: string }[] {
  const yaml = (file: string): unknown => parseDocument(read(file) ?? '').toJSON();
  const inManifest = manifest.safeParse(parseObject(read('package.json') ?? '')).data;
  const scripts = files.filter((file) => /^(\.husky|\.?(git-?)?hooks)\/pre-commit$/.test(file));
  const found: Record<string, (string | undefined)[]> = {
    ...Object.fromEntries(scripts.map((file) => [file, scriptCommands(file, read(file) ?? '')])),
    // No sandbox has this file, so it can't run whole. It may also be a link to one of those scripts.
    '.git/hooks/pre-commit': scripts.some((file) => read(file) === installedHook)
      ? []
      : (plainCommands(installedHook) ?? []),
    'package.json': [(inManifest?.['simple-git-hooks'] ?? inManifest?.husky?.hooks)?.['pre-commit']],
    'lefthook.yml': Object.values(
      lefthook.safeParse(yaml('lefthook.yml')).data?.['pre-commit'].commands ?? {},
    ).map(({ run }) => run),
    '.pre-commit-config.yaml': (framework.safeParse(yaml('.pre-commit-config.yaml')).data?.repos ?? [])
      .flatMap((repo) => repo.hooks)
      .filter(({ language, pass_filenames }) => language === 'system' && pass_filenames === false)
      .map(({ entry, args }) => entry && [entry, ...args].join(' ')),
  };
  return Object.entries(found).flatMap(([source, runs]) =>
    runs.flatMap((run) => (run && !ON_STAGED_FILES.test(run) ? [{ source, run }] : [])),
  );
}

/** A plain list of commands is taken apart. Any other script runs whole. */
function scriptCommands(file: string, text: string): string[] {
  const plain = plainCommands(text);
  if (plain) return plain;
  if (ON_STAGED_FILES.test(text) || text.includes('husky.sh')) return [];
  if (OTHER_LANGUAGE.test(text)) return [`./${file}`];
  return [`${/^#!.*bash/.test(text) ? 'bash' : 'sh'} -e ${file}`];
}

/** Undefined unless the text is a shell script with nothing but a list of commands. */
function plainCommands(text: string): string[] | undefined {
  const all = lines(text)
    .map((line) => line.trim().replace(/^exec | \|\| exit 1$/g, ''))
    .filter((line) => line && !PREAMBLE.test(line));
  return OTHER_LANGUAGE.test(text) || all.some((line) => CONTROL_FLOW.test(line)) ? undefined : all;
}
