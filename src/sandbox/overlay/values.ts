// Rewrites the ports and addresses inside a service's variables, build arguments and commands.

import type { ComposeService } from '../../docker/model.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import { type Draft, type OverlayInput, Override, type Rewrite, type ValueLocation } from './draft.ts';
import { rewriteLocalhost } from './localhost.ts';
import { shiftAddresses } from './networks.ts';

export function rewriteValues(input: OverlayInput, draft: Draft): void {
  const rewrites = [
    keepInnerPorts(input, draft),
    rewriteMovedTargets(input, draft),
    rewriteLocalhost(input, draft),
    (value: string) => shiftAddresses(value, input.sandbox.subnets),
  ];

  for (const [service, definition] of Object.entries(input.model.services)) {
    const rewriteValue = (value: string, path: string[]) => {
      const key = path.at(-1) ?? '';
      const label = path[0] === 'healthcheck' ? path[0] : key;
      const place: ValueLocation = { service, section: path[0] ?? '', key, where: `${label} of ${service}` };
      return rewrites.reduce((text, rewrite) => rewrite(text, place), value);
    };
    const inMap = (path: string[], values: Record<string, string | null> = {}) => {
      for (const [key, value] of Object.entries(values)) {
        const rewritten = value && rewriteValue(value, [...path, key]);
        if (rewritten !== value) draft.setInService(service, [...path, key], rewritten);
      }
    };
    const inList = (path: string[], words?: string[] | null) => {
      const rewritten = words?.map((word) => rewriteValue(word, path));
      if (rewritten?.some((word, index) => word !== words?.[index]))
        draft.setInService(service, path, new Override(rewritten));
    };

    inMap(['environment'], definition.environment);
    inMap(['build', 'args'], definition.build?.args);
    inList(['command'], definition.command);
    inList(['entrypoint'], definition.entrypoint);
    inList(['healthcheck', 'test'], definition.healthcheck?.test);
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

  const keep = (text: string, port: SandboxPort, { service, key, where }: ValueLocation): string => {
    const { target, published, variable } = port;
    const hosts = hostNames(port.service, model.services[port.service]);
    const isOwn = port.service === service;
    const meansInner = (isOwn && key === 'PORT') || hosts.includes(hostBeside(key, model.services[service]));
    const kept =
      meansInner && text === String(published) ? String(target) : inAddresses(text, hosts, published, target);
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
  for (const { service, variable, published } of moved) {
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

/** The value of `DB_HOST` for `DB_PORT`, or of `PGHOST` for `PGPORT`. */
function hostBeside(key: string, { environment = {} }: ComposeService = {}): string {
  const keys = key.endsWith('PORT')
    ? ['HOST', 'HOSTNAME', 'SERVER'].map((end) => key.replace(/PORT$/, end))
    : [];
  return keys.map((name) => environment[name]).find(Boolean) ?? '';
}

function inAddresses(text: string, hosts: string[], from: number, to: number): string {
  return text.replace(/(?<![\w.-])([\w.-]+):(\d+)(?!\w)/g, (written, host: string, port: string) =>
    hosts.includes(host) && Number(port) === from ? `${host}:${to}` : written,
  );
}
