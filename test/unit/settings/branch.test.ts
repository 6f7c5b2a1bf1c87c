import { expect, test } from 'vitest';
import { settingsSchema } from '../../../src/project/schema.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { settingsOf } from '../../../src/sandbox/record/settings.ts';
import { testWorld } from '../../support/index.ts';

const everyKey = (word: string) => ({
  project: word,
  compose: [`${word}.yaml`],
  profiles: [word],
  slots: word.length,
  bind: `127.0.0.${word.length}`,
  share: [word],
  dependencies: [`/${word}`],
  copy: [word],
  env: { WORD: word },
  shell: word,
  ready: [{ service: word, exec: word }],
  hooks: { up: [{ run: word }] },
  checks: [word],
  protect: [word],
  commit: { message: word },
  ports: { PORT: 3000 + word.length },
  rewrite: [word],
  agent: { allow: [word], secrets: [word] },
});

test("a branch sets the listed keys, and every other one is the main checkout's", async () => {
  const [main, branch] = [everyKey('main'), everyKey('own')];
  expect(Object.keys(main).sort()).toEqual(Object.keys(settingsSchema.shape).sort());
  const project = await testWorld().enter().project({});
  const { path } = await project.createSandbox('a');
  project.write({ 'ktrdr.yaml': main });
  project.at(path).write({ 'ktrdr.yaml': branch });
  const { compose, profiles, bind, env, shell, ready } = branch;
  const expected = { ...main, compose, profiles, bind, env, shell, ready };
  expect(await settingsOf(await findSandbox({ cwd: path }))).toEqual(expected);
});
