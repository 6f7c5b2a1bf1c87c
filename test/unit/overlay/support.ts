import { parse } from 'yaml';
import type { ComposeModel } from '../../../src/docker/model.ts';
import type { OverlayInput } from '../../../src/sandbox/overlay/draft.ts';
import { buildOverlay } from '../../../src/sandbox/overlay/overlay.ts';
import { sandboxOf } from '../ports/fixtures.ts';

/** The overlay of sandbox `a` of `/code/shop`, with its findings. */
export function overlayOf(model: Omit<ComposeModel, 'name'>, more: Partial<OverlayInput> = {}) {
  const usual = { sandbox: sandboxOf('shop'), share: [], bind: '127.0.0.1', baseImages: new Map() };
  const { yaml, findings } = buildOverlay({ model: { name: 'shop--a', ...model }, ...usual, ...more });
  const said = (kind: string) =>
    findings.filter((found) => found.kind === kind).map(({ message }) => message);
  return { ...(parse(yaml, { logLevel: 'error' }) as ComposeModel), findings, said };
}

/** An untrusted sandbox's network settings, with no host allowed. */
export const closed = {
  allow: [],
  registries: [],
  image: 'node',
  program: '/router.cjs',
  localRanges: [],
  proxyVariables: {},
};
