// Ports and addresses also stand in the middle of text that a service is given.
import { type Draft, Override, type Place, type Subject } from './draft.ts';
import { followMovedTargets, keepInnerPorts } from './inner-ports.ts';
import { rewriteLocalhost } from './localhost.ts';
import { shiftAddresses } from './networks.ts';

export function rewriteValues(subject: Subject, draft: Draft): void {
  const rewrites = [
    keepInnerPorts(subject, draft),
    followMovedTargets(subject, draft),
    rewriteLocalhost(subject, draft),
    (value: string) => shiftAddresses(value, subject.sandbox.subnets),
  ];

  for (const [service, definition] of Object.entries(subject.model.services)) {
    const follow = (value: string, path: string[]) => {
      const key = path.at(-1) ?? '';
      const label = path[0] === 'healthcheck' ? path[0] : key;
      const place: Place = { service, section: path[0] ?? '', key, where: `${label} of ${service}` };
      return rewrites.reduce((text, rewrite) => rewrite(text, place), value);
    };
    const inMap = (path: string[], values: Record<string, string | null> = {}) => {
      for (const [key, value] of Object.entries(values)) {
        const followed = value && follow(value, [...path, key]);
        if (followed !== value) draft.setInService(service, [...path, key], followed);
      }
    };
    const inList = (path: string[], words?: string[] | null) => {
      const followed = words?.map((word) => follow(word, path));
      if (followed?.some((word, index) => word !== words?.[index]))
        draft.setInService(service, path, new Override(followed));
    };

    inMap(['environment'], definition.environment);
    inMap(['build', 'args'], definition.build?.args);
    inList(['command'], definition.command);
    inList(['entrypoint'], definition.entrypoint);
    inList(['healthcheck', 'test'], definition.healthcheck?.test);
  }
}
