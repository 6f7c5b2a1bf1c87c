import { describe, expect, test } from 'vitest';
import type { ComposeService } from '../../../src/docker/model.ts';
import { inferSettings } from '../../../src/doctor/proposals/infer.ts';
import { withProposals } from '../../../src/doctor/proposals/propose.ts';
import { codeServices } from '../../../src/doctor/proposals/services.ts';
import { parseSettings } from '../../../src/project/parse-settings.ts';

/** The settings that a project with these files and services gets, read back from the file that would be written. */
function proposed(files: Record<string, string | object>, services: Record<string, ComposeService> = {}) {
  const read = (path: string) =>
    typeof files[path] === 'object' ? JSON.stringify(files[path], null, 2) : files[path];
  const checkout = { files: Object.keys(files), read, installedHook: read('.git/hooks/pre-commit') };
  const proposals = inferSettings(checkout, codeServices({ name: 'app', services }, [], '/app', checkout));
  const { checks, agent } = parseSettings(withProposals('', proposals), 'ktrdr.yaml');
  return { checks, ...agent };
}

const manifest = (scripts: Record<string, string>) => ({ scripts, dependencies: { pg: '8' } });

describe('Node.js', () => {
  test('gets its scripts in order, its installer and the registries of its lockfile', () => {
    const scripts = { test: 'jest', 'db:migrate': 'knex migrate:latest', lint: 'eslint .', dev: 'nodemon' };
    const lock = { packages: { a: { resolved: 'https://npm.example.com:8443/a.tgz' } } };
    expect(proposed({ 'package.json': manifest(scripts), 'package-lock.json': lock })).toMatchObject({
      checks: ['npm run lint', 'npm run db:migrate', 'npm test'],
      setup: 'npm ci',
      allow: ['registry.npmjs.org', 'npm.example.com:8443'],
    });
  });

  test.each([
    ['pnpm-lock.yaml', '', 'corepack pnpm install --frozen-lockfile'],
    ['yarn.lock', '# yarn lockfile v1', 'corepack yarn install --frozen-lockfile'],
    ['yarn.lock', '__metadata:', 'corepack yarn install --immutable'],
    ['README.md', '', 'npm install --no-package-lock'],
  ])('with %s %s installs by %s', (file, text, setup) => {
    expect(proposed({ 'package.json': manifest({}), [file]: text }).setup).toBe(setup);
  });

  test.each<Record<string, string>>([
    { test: 'echo "Error: no test specified" && exit 1' },
    { test: 'jest --watchAll' },
    { lint: 'eslint --fix .' },
    { test: 'npm run services && jest', services: 'docker compose up -d' },
    { test: 'jest', pretest: 'docker compose up -d' },
    { migrate: 'prisma migrate dev' },
  ])('gets no check from %j', (scripts) => {
    expect(proposed({ 'package.json': manifest(scripts) }).checks).toEqual([]);
  });

  test('with no packages needs no setup and no host', () => {
    const settings = proposed({ 'package.json': { scripts: { test: 'node --test' } } });
    expect(settings).toEqual({ checks: ['npm test'], allow: [], secrets: [] });
  });
});

test('each folder of a repository with no root package has its own commands', () => {
  const files = {
    'api/pyproject.toml': '[dependency-groups]\ndev = ["pytest", "ruff"]',
    'api/uv.lock': '',
    'my web/package.json': manifest({ test: 'vitest' }),
    'my web/package-lock.json': {},
    'docs/package.json': manifest({ test: 'links' }),
  };
  expect(proposed(files)).toMatchObject({
    checks: [
      'cd api && uv run --no-sync python -m ruff check',
      'cd api && uv run --no-sync python -m pytest',
      "cd 'my web' && npm test",
    ],
    setup: "(cd api && uv sync --locked --all-extras) && (cd 'my web' && npm ci)",
    allow: ['pypi.org', 'files.pythonhosted.org', 'registry.npmjs.org'],
  });
});

test("checks run in the service that has the code and the database's address", () => {
  const files = { 'package.json': manifest({ test: 'jest' }), Dockerfile: 'FROM node:22\nWORKDIR /srv\n' };
  const api: ComposeService = {
    build: { context: '/app' },
    ports: [{ target: 3000 }],
    volumes: [{ type: 'bind', source: '/app', target: '/srv' }],
    environment: { DATABASE_URL: 'postgres://db/app' },
  };
  expect(proposed(files, { api, db: {} }).checks).toEqual([{ service: 'api', run: 'npm test' }]);
  expect(proposed(files, { api: { ...api, volumes: [] }, db: {} }).checks).toEqual(['npm test']);
  expect(proposed({ 'go.mod': '' }).checks).toEqual([]);
  expect(proposed({ 'go.mod': '', Dockerfile: 'FROM golang\nWORKDIR /srv' }, { api }).checks).toEqual([
    { service: 'api', run: 'go test ./...' },
  ]);
});

test("a Makefile's targets become checks, in the service that they name", () => {
  const Makefile =
    'lint:\n\t./lint.sh\ntest:\n\t@docker compose exec -T api pytest -q\nmigrate: up\n\t./m\nup:\n\t$(DC) up\n';
  expect(proposed({ Makefile }).checks).toEqual(['make lint', { service: 'api', run: 'pytest -q' }]);
});

test("a pre-commit hook's commands become checks, unless they need staged files", () => {
  const files = {
    'package.json': manifest({ test: 'jest' }),
    '.husky/pre-commit':
      '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n\nnpx lint-staged\nnpx tsc\nnpm run test\n',
    '.githooks/pre-commit': '#!/bin/bash\nif grep -r TODO src; then exit 1; fi\n',
    'lefthook.yml': 'pre-commit: {commands: {a: {run: "./a {staged_files}"}, b: {run: ./b}}}',
    '.pre-commit-config.yaml':
      'repos: [{hooks: [{id: x}, {entry: ./c, language: system, pass_filenames: false}]}]',
  };
  expect(proposed(files).checks).toEqual([
    'npx tsc',
    'bash -e .githooks/pre-commit',
    './b',
    './c',
    'npm test',
  ]);
});

test.each([
  ['#!/bin/sh\nset -e\n./lint.sh || exit 1\nexec make check\n', ['./lint.sh', 'make check']],
  ['#!/usr/bin/env python3\nimport sys\n', []],
  ['#!/usr/bin/env bash\nif true; then exec pre-commit; fi\n', []],
])('of the hook in .git, only a plain list of commands is proposed: %j', (hook, checks) => {
  expect(proposed({ '.git/hooks/pre-commit': hook }).checks).toEqual(checks);
});

test.each([
  ['# Only a comment\n', '# Only a comment\nagent:\n  setup: npm ci\n'],
  ['# Top\nslots: 3 # few\nagent:\n', '# Top\nslots: 3 # few\nagent:\n  setup: npm ci\n'],
  ['agent:\n  # Ours\n  allow: [a.example]\n', 'agent:\n  # Ours\n  allow: [a.example]\n  setup: npm ci\n'],
])('writing keeps the comments and keys of %j', (before, after) => {
  expect(withProposals(before, [{ key: 'agent.setup', value: 'npm ci', sources: [] }])).toBe(after);
});
