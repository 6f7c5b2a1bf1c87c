// Finds the tracked files that have an address. One in source code may mean the host or the container
// that runs it, so it is reported and not changed.
import { grepFiles, type Match } from '../../git/repository.ts';
import { SETTINGS_FILE } from '../../project/settings.ts';
import { groupBy } from '../../system/collections.ts';
import { type Address, findAddresses, SEARCH_WORDS } from '../overlay/addresses.ts';
import type { Finding } from '../overlay/draft.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { isScriptOrConfiguration, sortAddresses } from './filter/host-addresses.ts';
import { CONFIGURATION_ENDINGS, isBareName, kindOf, lookUp, type Rules } from './filter/rules.ts';
import type { Rewriter } from './rewritten.ts';

/** Prose, and what never runs against a local stack. */
const SKIPPED = [
  '*.md',
  '*.mdx',
  '*.rst',
  '*.adoc',
  '*.txt',
  '*.po',
  '*.snap',
  '*.map',
  '*.min.js',
  '*.lock',
  '*.log',
  '*Dockerfile*',
  '*compose*.yml',
  '*compose*.yaml',
  '.github/*',
  '.gitlab-ci.yml',
  'docs/*',
  SETTINGS_FILE,
];
const MAX_FINDINGS = 5;

/** Needs no ports, so it can run while Compose resolves the stack. */
export function searchSources(sandbox: Sandbox): Promise<Match[]> {
  return grepFiles(
    sandbox,
    SEARCH_WORDS,
    SKIPPED.map((pattern) => `:!${pattern}`),
  );
}

/** The part of that search which rewriting needs. */
export function searchConfiguration(sandbox: Sandbox): Promise<Match[]> {
  return grepFiles(
    sandbox,
    SEARCH_WORDS,
    CONFIGURATION_ENDINGS.flatMap((ending) => [`*${ending}`, `*${ending}.*`]),
  );
}

export function sourceFindings(
  matches: readonly Match[],
  rules: Rules,
  originalText: Rewriter['originalText'],
): Finding[] {
  const left = [...groupBy(matches, ({ path }) => path)].flatMap(([path, lines]) => {
    if (kindOf(path) === 'env' || lookUp(rules.files, path) || rules.stack.includes(path)) return [];
    const text = isBareName(path) || isScriptOrConfiguration(path) ? (originalText(path) ?? '') : '';
    const [first] = isScriptOrConfiguration(path, text)
      ? leftInConfiguration(path, text, rules)
      : inSourceCode(lines, rules);
    return first ? { path, ...first } : [];
  });
  const more = left.length - MAX_FINDINGS;
  return left.slice(0, MAX_FINDINGS).map(({ path, line, port }, index) => ({
    kind: 'shared',
    code: 'address-in-source',
    subject: path,
    message: `${path}:${line} names port ${port} of this machine, which is the main checkout's${
      more > 0 && index === MAX_FINDINGS - 1 ? `. So do ${more} more` : ''
    }`,
    hint: `If it runs on the host or in a browser, put 'rewrite: [${path}]' in the main checkout's ${SETTINGS_FILE}.`,
  }));
}

interface Place {
  line: number;
  port: number;
}

function leftInConfiguration(path: string, text: string, rules: Rules): Place[] {
  return sortAddresses(path, text, rules)
    .ofBoth.slice(0, 1)
    .map(({ start, port }) => ({ line: text.slice(0, start).split('\n').length, port }));
}

function inSourceCode(lines: readonly Match[], rules: Rules): Place[] {
  // Without a port, `http://localhost` is mostly a base for parsing URLs.
  const isMains = ({ port, separator, scheme = '', lead }: Address) =>
    rules.ports[port] && !(separator && /^(http|ws)/.test(scheme)) && !/^\s*(#|\/\/|\*)/.test(lead);
  return lines.flatMap(({ line, text }) =>
    findAddresses(text)
      .filter(isMains)
      .map(({ port }) => ({ line, port })),
  );
}
