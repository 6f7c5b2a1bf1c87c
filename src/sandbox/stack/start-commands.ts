// What a stack's services run when they start, as far as the sandbox's files show it.
import { basename, join, relative, resolve } from 'node:path';
import { activeServices, type ComposeModel, type ComposeService } from '../../docker/model.ts';
import { bestEffort } from '../../system/errors.ts';
import { isInside, readBytes, realPath } from '../../system/files.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { dockerfileOf } from './dockerfiles.ts';

/** The active services' commands and entry points, their Dockerfiles' too, and the scripts that those name. */
export function startCommands(model: ComposeModel, sandbox: Sandbox): string {
  const services = activeServices(model, sandbox.profiles).flatMap((name) => model.services[name] ?? []);
  return services.flatMap((service) => commandsOf(service, sandbox)).join('\n');
}

function commandsOf(service: ComposeService, sandbox: Sandbox): string[] {
  const { command, entrypoint, build, volumes = [] } = service;
  const dockerfile = build ? dockerfileOf(build, sandbox).replace(/\\\r?\n/g, ' ') : '';
  const commands = [
    [...(entrypoint ?? []), ...(command ?? [])].join(' '),
    ...(dockerfile.match(/^[ \t]*(CMD|ENTRYPOINT)\b.*/gim) ?? []),
  ];

  const pathsIn = (text: string) => text.match(/[\w./-]+/g) ?? [];
  const named = pathsIn(commands.join(' '));
  const mounted = volumes.flatMap(({ type, source = '', target }) =>
    type === 'bind' ? named.map((path) => join(source, relative(target, resolve(target, path)))) : [],
  );
  // `COPY` usually keeps a script's name, though not its folder.
  const names = new Set(named.map((path) => basename(path)));
  const copied = pathsIn(dockerfile)
    .filter((path) => names.has(basename(path)))
    .flatMap((path) => [path, basename(path)].map((file) => join(build?.context ?? '', file)));
  const scripts = [...new Set([...mounted, ...copied])].map((path) =>
    bestEffort(() => (isInside(sandbox.path, realPath(path)) ? readBytes(path) : '')),
  );
  return [...commands, ...scripts.flatMap((text) => text ?? [])];
}
