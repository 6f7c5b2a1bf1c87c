import { expect, test } from 'vitest';
import { baseImages, replaceBaseImages } from '../../../src/docker/images.ts';

test("a Dockerfile's images are found through flags, arguments and stages", () => {
  const dockerfile = `
ARG BASE="shop-base"
ARG TAG=1
# FROM commented
from --platform=$BUILDPLATFORM \${BASE} as build
FROM \\
  tools:\${TAG}
FROM build
COPY --chown=1 --from=assets /a /a
COPY --from=build /b /b
RUN --mount=type=bind,from=assets,target=/a true
`;
  expect(baseImages(dockerfile, { TAG: '2' })).toEqual([
    { image: 'shop-base', written: '${BASE}', argument: 'BASE' },
    { image: 'tools:2', written: 'tools:${TAG}' },
    { image: 'assets', written: 'assets' },
    { image: 'assets', written: 'assets' },
  ]);
});

test('only the names of images are replaced', () => {
  const dockerfile = (base: string) =>
    `from --platform=linux/amd64 \\\r\n  ${base} AS one\r\nFROM base2\r\nCOPY --from=${base} base /base\r\n# FROM base\r\n`;
  expect(replaceBaseImages(dockerfile('base'), new Map([['base', 'own']]))).toBe(dockerfile('own'));
});
