// Compose reads the sandbox's host ports in the rewritten files, but ports are planned from the project's own numbers.
import type { RawModel, RawPort } from '../../docker/compose.ts';
import type { ComposeModel } from '../../docker/model.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { kindOf, portSubject } from './filter/rules.ts';
import { historiesOf, mapValues } from './original-names.ts';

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
    .flatMap(({ edits }) => edits)
    .filter(
      ({ subject, was }) => subject?.startsWith(portSubject('')) && !onDisk.includes(`${subject} ${was}`),
    );

  return (service, port) => {
    const candidates = moves.filter(({ value }) => value === port);
    const own = candidates.find(({ subject }) => subject === portSubject(service));
    if (own || !candidates[0]) return own?.was ?? port;
    // The service was renamed or `extends` another, unless the project has come to use that number itself.
    const isProjects = versions.some(({ original }) =>
      new RegExp(`^[^#\n]*\\b${port}\\b`, 'm').test(original),
    );
    return isProjects ? port : (candidates[0].was ?? port);
  };
}

export function withOriginalPorts(model: ComposeModel, originalPort: OriginalPort): ComposeModel {
  const services = mapValues(model.services, (service, name) => {
    const ports = service.ports?.map((port) => {
      const original = port.published && originalPort(name, port.published);
      // A variable resolves to the sandbox's number in any case.
      return original && !original.includes('$') ? { ...port, published: original } : port;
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
        : String(port).replace(/(?<=^|:)\d+(?=:)/, (host) => originalPort(name, host));
    return { ...service, ports: service.ports?.map(inPort) };
  });
}
