// Works out the sandbox's name for each of the main checkout's projects, containers, volumes and networks.
import { dirname } from 'node:path';
import type { ComposeModel } from '../../docker/model.ts';
import { isOwnName, type Sandbox } from '../record/sandbox.ts';
import { composeEdits } from './filter/compose.ts';
import { isScriptOrConfiguration } from './filter/host-addresses.ts';
import { isBareName, isScript, projectNameOf, type Rules } from './filter/rules.ts';
import type { Rewriter } from './rewritten.ts';
import { standaloneNames } from './standalone-containers.ts';

interface NamesInput extends Pick<Rewriter, 'listing' | 'originalText'> {
  sandbox: Sandbox;
  share: readonly string[];
}

/** Adds the stack's names as the overlay gives them, those that Compose derives from the project's, and other files' fixed ones. */
export function withNames(rules: Rules, model: ComposeModel, input: NamesInput, dotenv: string): Rules {
  return withTables({ ...rules, projects: mainProjectNames(rules, input, dotenv) }, model, input);
}

/** What the stack is called in the main checkout, in Compose's own order. */
function mainProjectNames(rules: Rules, { sandbox, originalText }: NamesInput, dotenv: string): string[] {
  const inDotenv = /^[ \t]*(?:export\s+)?COMPOSE_PROJECT_NAME\s*=\s*["']?([\w-]+)/m.exec(dotenv)?.[1];
  const inFiles = rules.stack.flatMap(
    (path) => /^name:\s*["']?([\w-]+)/m.exec(originalText(path) ?? '')?.[1] ?? [],
  );
  const folder = dirname(rules.stack[0] ?? '');
  const derived = projectNameOf(folder === '.' ? (sandbox.mainPath ?? sandbox.project) : folder);
  const names = [inDotenv ?? [], inFiles.toReversed(), derived].flat();
  // A name in `.env` doesn't hold with `--env-file`, so the next one may be the stack's as well.
  return names.slice(0, inDotenv ? 2 : 1);
}

function withTables(rules: Rules, model: ComposeModel, input: NamesInput): Rules {
  const { sandbox, share, listing, originalText } = input;
  const { id } = sandbox;
  const names = {
    containers: new Map<string, string>(),
    volumes: new Map<string, string>(),
    networks: new Map<string, string>(),
  };
  const keptKeys: string[] = [];
  const sharedKeys: string[] = [];

  for (const kind of ['volumes', 'networks'] as const) {
    for (const [key, { name, external }] of Object.entries(model[kind] ?? {})) {
      const isShared = share.includes(key) || share.includes(name);
      const isOwn = isOwnName(name, sandbox);
      if (isShared || (isOwn && !external && name !== `${id}_${key}`)) keptKeys.push(`${kind}.${key}`);
      if (isShared && !isOwn) sharedKeys.push(`${kind}.${key}`);
      if (isOwn) for (const project of rules.projects) names[kind].set(name.replace(id, project), name);
      else if (!names[kind].has(name)) names[kind].set(name, isShared ? name : `${id}_${key}`);
    }
  }
  for (const [service, { container_name: fixed }] of Object.entries(model.services)) {
    const name = fixed ?? `${id}-${service}-1`;
    if (!isOwnName(name, sandbox)) names.containers.set(name, `${id}_${name}`);
    else for (const project of rules.projects) names.containers.set(name.replace(id, project), name);
  }

  const tables = () => ({
    containers: Object.fromEntries(names.containers),
    volumes: Object.fromEntries(names.volumes),
    networks: Object.fromEntries(names.networks),
  });
  const ofStack = { ...rules, keptKeys, sharedKeys, names: tables() };
  const others = [...listing.visible, ...listing.ignored].filter(
    (path) => /compose[^/]*\.ya?ml$/i.test(path) && !rules.stack.includes(path),
  );
  for (const path of others) {
    for (const { subject = '', was, value } of composeEdits(path, originalText(path) ?? '', ofStack) ?? []) {
      const kind = subject === 'container_name' ? 'containers' : /^(volumes|networks)\./.exec(subject)?.[1];
      const table = kind ? names[kind as keyof typeof names] : undefined;
      if (was && value && !table?.has(was)) table?.set(was, value);
    }
  }
  const scripts = listing.visible
    .filter((path) => isScript(path) || isBareName(path))
    .flatMap((path) => {
      const text = originalText(path);
      return text && isScript(path, text) && isScriptOrConfiguration(path, text) ? text : [];
    });
  for (const [kind, name] of standaloneNames(scripts, [...names.networks.keys()]))
    if (!names[kind].has(name) && !share.includes(name) && !isOwnName(name, sandbox))
      names[kind].set(name, `${id}_${name}`);
  return { ...ofStack, names: tables() };
}
