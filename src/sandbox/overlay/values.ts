// Rewrites the ports and addresses inside a service's variables, build arguments, commands and inline configuration.
import type { ComposeHook, ComposeService } from '../../docker/model.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import { findPairs } from './addresses.ts';
import { type Draft, type OverlayInput, Override } from './draft.ts';
import { type Rewrite, rewriteLocalhost, type ValueLocation } from './localhost.ts';
import { shiftAddresses } from './networks.ts';
import { isMember, onMemberPort } from './replica-set.ts';

type Values = Record<string, string | null>;

const HOOKS = ['pre_start', 'post_start', 'pre_stop'] as const;
/** Enough to hold `-h HOST -p`, or a flag before its value. */
const LEADING_WORDS = 6;

export function rewriteValues(input: OverlayInput, draft: Draft): void {
  const rewrites = [
    keepInnerPorts(input, draft),
    rewriteMovedTargets(input, draft),
    rewriteLocalhost(input, draft),
    (value: string) => shiftAddresses(value, input.sandbox.subnets),
  ];
  const rewrite: Rewrite = (value, place) => rewrites.reduce((text, next) => next(text, place), value);
  for (const [name, service] of Object.entries(input.model.services)) {
    const member = input.sandbox.ports.find(
      (port) => port.service === name && port.bothSides && isMember(port, service),
    );
    rewriteService(name, service, { rewrite, member }, draft);
    keepDotenvPorts(name, service, input, draft);
    keepProgramPorts(name, service, input, draft);
  }
  rewriteConfigs(input, rewrite, draft);
}

function rewriteService(
  service: string,
  definition: ComposeService,
  { rewrite, member }: { rewrite: Rewrite; member?: SandboxPort },
  draft: Draft,
): void {
  const inMap = (section: ValueLocation['section'], values: Values = {}): Values =>
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => {
        const host = hostKeyBeside(key, values);
        const lead = `${host ? `${host}=${values[host]}\n` : ''}${key}=`;
        return [key, value && rewrite(value, { service, section, key, lead, where: `${key} of ${service}` })];
      }),
    );
  const inList = (key: string, words?: string[] | null) =>
    (words && member ? onMemberPort(words, member) : words)?.map((word, index, all) => {
      const lead = `${all.slice(Math.max(0, index - LEADING_WORDS), index).join(' ')} `;
      const section = key === 'healthcheck' ? key : 'command';
      return rewrite(word, { service, section, key, lead, where: `${key} of ${service}` });
    });
  const setMap = (path: string[], section: ValueLocation['section'], values?: Values) => {
    for (const [key, value] of Object.entries(inMap(section, values)))
      if (value !== values?.[key]) draft.setInService(service, [...path, key], value);
  };
  const setList = (path: string[], before: unknown, after: unknown[] | undefined) => {
    if (after && JSON.stringify(after) !== JSON.stringify(before))
      draft.setInService(service, path, new Override(after));
  };

  const { environment, build, command, entrypoint, healthcheck } = definition;
  setMap(['environment'], 'environment', environment);
  setMap(['build', 'args'], 'build', build?.args);
  setList(['command'], command, inList('command', command));
  setList(['entrypoint'], entrypoint, inList('entrypoint', entrypoint));
  setList(['healthcheck', 'test'], healthcheck?.test, inList('healthcheck', healthcheck?.test));
  for (const key of HOOKS) {
    // The list can only be replaced as a whole, and an earlier part of the overlay may have changed its images.
    const earlier = (draft.file.services?.[service] as Record<string, unknown> | undefined)?.[key];
    const hooks = earlier instanceof Override ? (earlier.value as ComposeHook[]) : definition[key];
    const rewritten = hooks?.map((hook) => ({
      ...hook,
      command: inList(key, hook.command),
      environment: hook.environment && inMap('command', hook.environment),
    }));
    const same = hooks?.map((hook) => ({ ...hook, command: hook.command, environment: hook.environment }));
    setList([key], same, rewritten);
  }
}

function rewriteConfigs({ model }: OverlayInput, rewrite: Rewrite, draft: Draft): void {
  for (const [key, { content }] of Object.entries(model.configs ?? {})) {
    const [service] =
      Object.entries(model.services).find(([, { configs }]) =>
        configs?.some(({ source }) => source === key),
      ) ?? [];
    if (!content || !service) continue;
    const rewritten = rewrite(content, {
      service,
      section: 'config',
      key: '',
      lead: '',
      where: `config ${key}`,
    });
    if (rewritten !== content) draft.set(['configs', key, 'content'], rewritten);
  }
}

/**
 * `.env` has `DB_HOST=localhost` and the sandbox's `DB_PORT` for the host. A service that is given only `DB_HOST=db`
 * takes the port from that file, so it is given the container's port too, which dotenv libraries let win.
 */
function keepDotenvPorts(
  name: string,
  { environment = {} }: ComposeService,
  { model, sandbox, dotenv = {} }: OverlayInput,
  draft: Draft,
): void {
  for (const [key, value] of Object.entries(dotenv)) {
    const host = environment[hostKeyBeside(key, environment) ?? ''] ?? '';
    const port = sandbox.ports.find(
      ({ service, published }) =>
        String(published) === value && hostNames(service, model.services[service]).includes(host),
    );
    if (port && !port.bothSides && port.original === port.target && !(key in environment))
      draft.setInService(name, ['environment', key], String(port.target));
  }
}

/** A service that can run in a host program's place may read that one's port from `.env`, and must listen on its own. */
function keepProgramPorts(
  name: string,
  { environment = {} }: ComposeService,
  { sandbox }: OverlayInput,
  draft: Draft,
): void {
  for (const { variable, published } of sandbox.programPorts ?? []) {
    const port = sandbox.ports.find((own) => own.service === name && own.published === published);
    if (port && !port.bothSides && (environment[variable] ?? String(published)) === String(published))
      draft.setInService(name, ['environment', variable], String(port.target));
  }
}

/**
 * A port's variable holds the host's port. Projects often use it for the container's too, as the two were the same.
 * Keeps the container's port in `db:${DB_PORT}`, in `DB_PORT` beside `DB_HOST=db`, and in a service's own `PORT`.
 */
function keepInnerPorts({ model, sandbox }: OverlayInput, draft: Draft): Rewrite {
  const remapped = sandbox.ports.filter(
    ({ original, target, published }) => original === target && target !== published,
  );

  const keep = (
    text: string,
    port: SandboxPort,
    { service, section, key, lead, where }: ValueLocation,
  ): string => {
    const { target, published, variable } = port;
    const hosts = hostNames(port.service, model.services[port.service]);
    const isOwn = port.service === service;
    const { environment = {} } = model.services[service] ?? {};
    const hostBeside = environment[hostKeyBeside(key, environment) ?? ''] ?? '';
    const isProbed = isOwn && section === 'healthcheck';
    const meansInner = (isOwn && key === 'PORT') || isProbed || hosts.includes(hostBeside);
    const inCommand =
      section === 'environment' ? text : inPairs(text, lead, isProbed ? undefined : hosts, published, target);
    const kept =
      meansInner && text === String(published)
        ? String(target)
        : inAddresses(inCommand, hosts, published, target);
    if (kept !== text) {
      const message = `${where} keeps ${target}, where ${port.service} listens. ${variable} is the host's port`;
      draft.note('changed', 'inner-port-kept', where, message);
    } else if (isOwn && text === String(published)) {
      const message = `${where} is the host's port, ${published}, which leads to ${target} in the container`;
      const hint = `If ${service} listens on that value, write \${${variable}} on both sides in 'ports'.`;
      draft.note('changed', 'inner-port-unclear', where, message, hint);
    }
    return kept;
  };
  return (value, place) => remapped.reduce((text, port) => keep(text, port, place), value);
}

/** With `${PORT}:${PORT}` the container's port moves too, and a tracked env_file still has the old number. */
function rewriteMovedTargets({ model, sandbox }: OverlayInput, draft: Draft): Rewrite {
  const moved = sandbox.ports.filter(({ bothSides }) => bothSides);
  for (const port of moved) {
    const { service, variable, published } = port;
    if (isMember(port, model.services[service])) {
      const message = `${service} is a replica set's member on localhost, so it listens on ${published} inside its container too`;
      draft.note('changed', 'inner-port-moved', service, message);
      continue;
    }
    const message = `${variable} sets both ports of ${service}, so it must listen on ${published} inside its container too`;
    const hint = "If it listens on a fixed port, write that number after the colon in 'ports'.";
    draft.note('changed', 'inner-port-moved', service, message, hint);
  }
  return (value, { service, key }) =>
    moved.reduce((text, { original = 0, published, ...port }) => {
      if (port.service === service && key === port.variable && text === String(original))
        return String(published);
      const hosts = hostNames(port.service, model.services[port.service]);
      return inAddresses(text, hosts, original, published);
    }, value);
}

function hostNames(name: string, service: ComposeService | undefined): string[] {
  return [name, service?.container_name ?? name];
}

/** `DB_HOST` for `DB_PORT`, or `PGHOST` for `PGPORT`, if it is set. */
function hostKeyBeside(key: string, values: Values): string | undefined {
  const ends = key.endsWith('PORT') ? ['HOST', 'HOSTNAME', 'SERVER'] : [];
  return ends.map((end) => key.replace(/PORT$/, end)).find((name) => values[name]);
}

function inAddresses(text: string, hosts: string[], from: number, to: number): string {
  return text.replace(/(?<![\w.-])([\w.-]+):(\d+)(?!\w)/g, (written, host: string, port: string) =>
    hosts.includes(host) && Number(port) === from ? `${host}:${to}` : written,
  );
}

/** In `-h db -p 5433` and the like. A health check needs no host: `pg_isready -p 5433`. */
function inPairs(text: string, lead: string, hosts: string[] | undefined, from: number, to: number): string {
  if (!hosts) return text.replace(new RegExp(`(?<=(?:-p|-P|--port)[ =]?)${from}\\b`, 'g'), String(to));
  return findPairs(lead + text)
    .filter(({ start, host, port }) => start >= lead.length && port === from && hosts.includes(host))
    .reduceRight(
      (rest, { start, end }) => rest.slice(0, start - lead.length) + to + rest.slice(end - lead.length),
      text,
    );
}
