// Which of the project's own scripts a check runs. It follows the common forms, and is no shell parser.
import { posix } from 'node:path';
import { isObject, parseObject } from '../../system/state-file.ts';

/** Returns a file's text by its path in the repository, or undefined if there is no such file. */
export type ReadFile = (path: string) => Promise<string | undefined>;

export interface Script {
  file: string;
  /** The part of the file that runs: all of it, a package script, or a rule of a Makefile. */
  text: string;
}

const INTERPRETER = /^(sh|bash|dash|zsh|source|\.|node|tsx|python[\d.]*|ruby|perl|php)$/;
const WRAPPER = /^(\w+=.*|env|exec|time|npx|cross-env|uv|poetry|pipenv|bundle|run|if|then|else|do|!)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const FOLDER_FLAG = /^(-C|--prefix|--dir|--cwd|--directory)$/;
const RULE_FILES: Record<string, string[]> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile'],
};

/** The scripts that `check` runs, directly or through each other, by a key that is the same in any version. */
export async function scriptsOf(
  check: string,
  read: ReadFile,
  workingFolder = '.',
): Promise<Map<string, Script>> {
  const found = new Map<string, Script>();
  const add = (file: string, part: string, text: string) =>
    !found.has(`${file} ${part}`) && Boolean(found.set(`${file} ${part}`, { file, text }));

  async function followShell(text: string, start: string): Promise<void> {
    let folder = start;
    for (const command of text.split(/[;&|(){}\n]+/)) {
      const words = command
        .replace(/["']|^\s*[@-]+/g, '')
        .trim()
        .split(/\s+/);
      const [program = '', ...args] = words.slice(words.findIndex((word) => !WRAPPER.test(word)));
      const flag = args.findIndex((arg) => FOLDER_FLAG.test(arg));
      const within = posix.join(folder, flag < 0 ? '' : (args.splice(flag, 2)[1] ?? ''));
      const operands = args.filter((arg) => !/^-|=/.test(arg));
      if (program === 'cd') folder = posix.join(folder, operands[0] ?? '');
      else if (PACKAGE_MANAGER.test(program)) await followPackageScript(operands, within);
      else if (Object.hasOwn(RULE_FILES, program)) await followRules(program, operands, within);
      else if (INTERPRETER.test(program)) await followFile(operands[0] ?? '', folder);
      else if (program.includes('/')) await followFile(program, folder);
    }
  }

  async function followFile(name: string, folder: string): Promise<void> {
    const file = name.startsWith('/workspace/')
      ? posix.relative('/workspace', name)
      : posix.join(folder, name);
    const text = await read(file);
    if (text !== undefined && add(file, '', text) && (/\.(ba)?sh$/.test(file) || /^#!.*sh\b/.test(text)))
      await followShell(text, folder);
  }

  async function followPackageScript(operands: string[], folder: string): Promise<void> {
    const file = posix.join(folder, 'package.json');
    const name = operands.find((word) => !/^run(-script)?$/.test(word));
    const scripts = parseObject((await read(file))?.replace(/^\uFEFF/, '') ?? '')?.scripts;
    if (!name || !isObject(scripts) || typeof scripts[name] !== 'string') return;
    const text = ['pre', '', 'post'].map((when) => scripts[when + name]).join('\n');
    if (add(file, name, text)) await followShell(text, folder);
  }

  async function followRules(program: string, targets: string[], folder: string): Promise<void> {
    for (const file of (RULE_FILES[program] ?? []).map((name) => posix.join(folder, name))) {
      const rules = [
        ...((await read(file)) ?? '').matchAll(/^(\w[^:=\n]*):(?!=)(.*)((?:\n[ \t].*|\r?\n(?=\r?\n))*)/gm),
      ];
      for (const target of targets.length > 0 ? targets : (rules[0]?.[1]?.split(/\s+/, 1) ?? [])) {
        const [text, , needs = '', recipe = ''] =
          rules.find(([, names]) => names?.split(/\s+/).includes(target)) ?? [];
        if (!text || !add(file, target, text.trim())) continue;
        await followShell(`${needs.trim() ? `${program} ${needs}` : ''}\n${recipe}`, folder);
      }
    }
  }

  await followShell(check, workingFolder);
  return found;
}
