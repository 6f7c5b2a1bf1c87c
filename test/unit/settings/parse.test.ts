import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseSettings } from '../../../src/project/parse-settings.ts';
import { jsonSchema, settingsSchema } from '../../../src/project/schema.ts';
import { DEFAULT_SETTINGS } from '../../../src/project/settings.ts';
import { explain } from '../../../src/system/errors.ts';
import { ROOT } from '../../support/paths.ts';

const read = (file: string) => readFileSync(join(ROOT, file), 'utf8');

function failureOf(text: string): string {
  try {
    return `accepted ${JSON.stringify(parseSettings(text, 'ktrdr.yaml'))}`;
  } catch (error) {
    const { message, hint } = explain(error);
    return `${message}\n${hint}`;
  }
}

test('ktrdr.schema.json is what `npm run schema` writes', () => {
  expect(JSON.parse(read('ktrdr.schema.json'))).toEqual(jsonSchema());
});

test("the manual's example is valid, and has every key", () => {
  const [, example = ''] = /```yaml\n([^]*?)```/.exec(read('docs/configuration.md')) ?? [];
  expect(parseSettings(example, 'example')).toMatchObject({
    hooks: { create: [{ run: 'npm ci' }], up: [{ service: 'backend', run: './migrate' }] },
  });
  for (const key of Object.keys(settingsSchema.shape)) expect(example).toMatch(new RegExp(`^${key}:`, 'm'));
});

test.each(['', '# nothing\n', 'slots:\nhooks:\nagent:\n'])('%j gives the defaults', (text) => {
  expect(parseSettings(text, 'ktrdr.yaml')).toEqual(DEFAULT_SETTINGS);
});

test('one value stands for a list, and numbers in env are text', () => {
  expect(parseSettings('compose: a.yaml\nenv: { N: 1, ON: true }', 'ktrdr.yaml')).toMatchObject({
    compose: ['a.yaml'],
    env: { N: '1', ON: 'true' },
  });
});

test.each([
  ['slots: 2\nprofile: [a]', /^ktrdr.yaml:2: unknown key "profile"\nDid you mean "profiles"\?/],
  ['agent:\n  image: a\n  alow: []', /:3: unknown key "alow"\nDid you mean "allow"/],
  ['hooks:\n  zzzzzzzz: a', /:2: unknown key .*\nThe keys here are: create, up, destroy, notify/],
  ['hooks:\n  up:\n    service: a\n    rum: b', /:[24]: .*(run)/s],
  ['hooks:\n  create: { service: a, run: b }', /:2: /],
  ['ready:\n  - service: a\n    http: /\n  - service: b', /:4: ready\[1\]: needs either http or exec/],
  ['\nslots: 201', /:2: slots: .*200/],
  ['slots: many', /:1: slots: .*number/],
  ['bind: localhost', /:1: bind: must be an IP address/],
  ['compose: ../other.yaml', /:1: compose: must be a path inside the repository/],
  ['compose: []', /:1: compose: /],
  ['copy:\n  - a\n  - /etc/passwd', /:3: copy\[1\]: must be a path inside/],
  ['env:\n  A: b\n  LD_PRELOAD: x', /:3: env.LD_PRELOAD: is not a variable that a sandbox may set/],
  ['slots: 1\nslots: 2', /:2: Map keys must be unique/],
  ['- a', /:1: the file: .*object/],
])('%j is refused, with its line', (text, failure) => {
  expect(failureOf(text)).toMatch(failure);
});

test("a syntax error doesn't quote the line", () => {
  const failure = failureOf('slots: 1\nenv: { TOKEN: "hunter2 }');
  expect(failure).toMatch(/^ktrdr.yaml:2: /);
  expect(failure).not.toContain('hunter2');
});
