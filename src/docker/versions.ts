import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { isAtLeast } from '../system/text.ts';
import { ANSWER_TIMEOUT_MS, api } from './api.ts';
import { type ComposeProject, compose } from './compose.ts';
import { type Engine } from './engine.ts';

const OLDEST_COMPOSE = '2.26';

const OVERRIDE_TEST =
  'services: {a: {image: a, ports: ["1:1"]}}\n---\nservices: {a: {ports: !override ["2:2"]}}\n';

/** Throws when the engine doesn't answer. */
export async function engineVersion(engine: Engine, { signal }: Operation): Promise<string> {
  const options = { signal, timeoutMs: ANSWER_TIMEOUT_MS };
  return (await api<{ Version: string }>(engine, 'GET /version', options))?.Version ?? '';
}

/** Throws when Compose is missing or too old. Some builds call their version `dev`, so we also try what we need of it. */
export async function composeVersion({ signal }: Operation): Promise<string> {
  const project: ComposeProject = {
    name: 'ktrdr-doctor',
    engine: {},
    files: [],
    profiles: [],
    env: process.env,
  };
  const version = (await compose(project, ['version', '--short'], { signal })).trim().replace(/^v/, '');
  const merged = await compose({ ...project, files: ['-'] }, ['config'], {
    signal,
    input: OVERRIDE_TEST,
  }).catch(() => '');
  const overrides = merged.includes('target: 2') && !merged.includes('target: 1');
  if (overrides && (!/^\d/.test(version) || isAtLeast(version, OLDEST_COMPOSE))) return version;
  const hint = `Install Docker Compose ${OLDEST_COMPOSE} or later.`;
  throw new KtrdrError('compose-too-old', `Compose ${version} is too old`, { hint });
}
