// Compose reads the rewritten files, but the overlay, `share` and the approval of a stack go by the project's own names.
import type { ComposeModel, ComposeMount, ComposeService, ComposeVolume } from '../../docker/model.ts';
import { mapValues } from '../../system/collections.ts';
import { isRouteLabel } from '../overlay/proxy-labels.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { MOUNT_SUBJECT } from './filter/rules.ts';
import { historiesOf } from './filter-state.ts';

/** The model as it would be from the original files. */
export function withOriginalNames(model: ComposeModel, sandbox: Sandbox): ComposeModel {
  const edits = Object.values(historiesOf(sandbox))
    .flatMap((history) => history.all())
    .flatMap(({ versions }) => versions[0]?.edits ?? []);
  if (edits.length === 0) return model;
  const prefix = `${sandbox.id}_`;
  const original = (name: string, subject: string, key: string) => {
    const own = edits.filter((edit) => edit.subject === subject);
    const exact = own.find(({ value }) => value === name);
    if (exact) return exact.was ?? key;
    // A name with a variable in it got only the prefix.
    return own.some(({ value = name }) => name.startsWith(value)) ? name.replace(prefix, '') : name;
  };
  const container = (name: string) => original(name, 'container_name', name);
  const reference = (text: string) => text.replace(/(?<=^container:)[^:]+/, container);
  const inMount = (mount: ComposeMount): ComposeMount => {
    const edit = edits.find(
      ({ subject, value }) => subject?.startsWith(MOUNT_SUBJECT) && value === mount.source,
    );
    return edit ? { ...mount, source: edit.subject?.slice(MOUNT_SUBJECT.length) } : mount;
  };

  const label = (key: string) => {
    const plain = key.slice(prefix.length);
    return key.startsWith(prefix) && isRouteLabel(plain) ? plain : key;
  };

  const inService = (service: ComposeService): ComposeService => {
    const { image, volumes, container_name, network_mode, pid, ipc, volumes_from, external_links } = service;
    const { labels, isolation, uts, ...rest } = service;
    return {
      ...rest,
      ...(labels && {
        labels: Object.fromEntries(Object.entries(labels).map(([key, text]) => [label(key), text])),
      }),
      ...(isolation && !isolation.startsWith(prefix) && { isolation }),
      ...(uts && !uts.startsWith(prefix) && { uts }),
      ...(image && { image: original(image, 'image', image) }),
      ...(volumes && { volumes: volumes.map(inMount) }),
      ...(container_name && { container_name: container(container_name) }),
      ...(network_mode && { network_mode: reference(network_mode) }),
      ...(pid && { pid: reference(pid) }),
      ...(ipc && { ipc: reference(ipc) }),
      ...(volumes_from && { volumes_from: volumes_from.map(reference) }),
      ...(external_links && {
        external_links: external_links.map((link) => link.replace(/^[^:]+/, container)),
      }),
    };
  };
  const inResource =
    (kind: string) =>
    <T extends ComposeVolume>(resource: T, key: string): T => ({
      ...resource,
      ...(kind === 'volumes' &&
        edits.some(({ subject }) => subject === `external.${key}`) && { external: undefined }),
      name: original(resource.name, `${kind}.${key}`, key),
    });
  return {
    ...model,
    services: mapValues(model.services, inService),
    ...(model.volumes && { volumes: mapValues(model.volumes, inResource('volumes')) }),
    ...(model.networks && { networks: mapValues(model.networks, inResource('networks')) }),
  };
}
