import { expect, test } from 'vitest';
import { baseImages } from '../../../src/docker/images.ts';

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
`;
  expect(baseImages(dockerfile, { TAG: '2' })).toEqual([
    { image: 'shop-base', argument: 'BASE' },
    { image: 'tools:2' },
    { image: 'assets' },
  ]);
});
