// Rewrites the ports and addresses inside a service's variables, build arguments and commands.
import { type Draft, type OverlayInput, Override, type ValueLocation } from './draft.ts';
import { keepInnerPorts, rewriteMovedTargets } from './inner-ports.ts';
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
