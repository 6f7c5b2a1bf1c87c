// Compose reads the sandbox's host ports in the rewritten files, but ports are planned from the project's own numbers.
import type { RawModel, RawPort } from '../../docker/compose.ts';
import type { ComposeModel } from '../../docker/model.ts';
import { mapValues } from '../../system/collections.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { kindOf, portMoves, portSubject } from './filter/rules.ts';
import { historiesOf } from './filter-state.ts';

/** What the original files have in place of a service's host port: a number or a variable. */
export type OriginalPort = (service: string, port: string) => string;

/** `model` is from the files as they are on disk. */
export function originalPortsIn(model: ComposeModel, sandbox: Sandbox): OriginalPort {
  const versions = Object.values(historiesOf(sandbox))
    .flatMap((history) => history.all())
    .flatMap(({ path, versions: [latest] }) => (latest && kindOf(path) === 'yaml' ? latest : []));
  const onDisk = Object.entries(model.services).flatMap(([service, { ports = [] }]) =>
    ports.map(({ published }) => `${portSubject(service)} ${published}`),
  );
  // A file that was replaced by its original text has main's number again.
  const moves = versions
    .flatMap(({ edits }) => portMoves(edits))
    .filter(({ subject, was }) => !onDisk.includes(`${subject} ${was}`));

  return (service, port) => {
    const candidates = moves.filter(({ value }) => value === port);
    const own = candidates.find(({ subject }) => subject === portSubject(service));
    if (own || !candidates[0]) return own?.was ?? port;
    // The port may stand in an anchor, or in a service that this one extends.
    const isRecorded = sandbox.ports.some(
      (known) => known.service === service && String(known.published) === port,
    );
    // Otherwise the service was renamed, unless the project has come to use that number itself.
    const isProjects = versions.some(({ original }) =>
      new RegExp(`^[^#\n]*\\b${port}\\b`, 'm').test(original),
    );
    return isProjects && !isRecorded ? port : candidates[0].was;
  };
}

export function withOriginalPorts(
  model: ComposeModel,
  originalPort: OriginalPort,
  sandbox: Sandbox,
): ComposeModel {
  const services = mapValues(model.services, (service, name) => {
    const ports = service.ports?.map((port) => {
      const original = port.published && originalPort(name, port.published);
      if (!original) return port;
      if (!original.includes('$')) return { ...port, published: original };
      // A variable that the sandbox sets has the sandbox's number in any case. Another has main's.
      const own = sandbox.ports.find(({ published }) => String(published) === port.published);
      const isSet = !own?.original || /\w+/.exec(original)?.[0] === own.variable;
      return isSet ? port : { ...port, published: String(own.original) };
    });
    return ports ? { ...service, ports } : service;
  });
  return { ...model, services };
}

/** The same before interpolation. */
export function withOriginalRawPorts(
  services: RawModel['services'],
  originalPort: OriginalPort,
): RawModel['services'] {
  return mapValues(services, (service, name) => {
    const inPort = (port: RawPort): RawPort =>
      typeof port === 'object'
        ? { ...port, published: port.published && originalPort(name, String(port.published)) }
        : String(port).replace(/(?<=^|:)\d+(-\d+)?(?=:)/, (host) =>
            host.replace(/\d+/g, (end) => originalPort(name, end)),
          );
    return { ...service, ports: service.ports?.map(inPort) };
  });
}
