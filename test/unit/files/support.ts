import { clean, type Filter, smudge } from '../../../src/sandbox/files/filter/filter.ts';
import type { Rules } from '../../../src/sandbox/files/filter/rules.ts';
import type { Version } from '../../../src/sandbox/files/filter/undo.ts';

export const RULES: Rules = {
  id: 'shop--a',
  slot: 1,
  ports: { 80: 8081, 3000: 3001, 5432: 5433, 7000: 7010, 7001: 7011, 7002: 7012 },
  variables: { DB_PORT: 5433 },
  keptVariables: { PORT: 3001 },
  hostVariables: { PORT: 3001, DB_PORT: 5433 },
  apps: [
    { folder: '', ports: [3000] },
    { folder: 'api', ports: [], untold: [5432] },
  ],
  files: { 'nginx.conf': [80], 'client.js': [] },
  stack: ['compose.yaml'],
  included: ['db/compose.yaml'],
  needOverlay: { store: '/data' },
  projects: ['shop'],
  folderIsId: true,
  names: {
    containers: { postgres: 'shop--a_postgres', 'shop-web-1': 'shop--a-web-1' },
    volumes: { pgdata: 'shop--a_data', cache: 'cache' },
    networks: { back: 'shop--a_back' },
  },
  images: { 'app:dev': 'shop--a_web' },
  builtServices: ['web', 'worker'],
  mounts: Object.fromEntries(
    ['../pg', '~/pg'].map((key) => [key, { source: '/h/pg', own: '/k/shop--a/h/pg' }]),
  ),
  keptKeys: ['volumes.kept', 'volumes.models'],
  sharedKeys: ['volumes.models'],
  dockerignore: ['.env.sandbox'],
  blocks: { '.env': '# >>> ktrdr: block\nDB_PORT=5433\nCOMPOSE_PROJECT_NAME=shop--a\n# <<< ktrdr\n' },
};

/** The filter with its history in memory. `index` is what git has staged. */
export function filterOf(rules: Partial<Rules> = {}, index: Record<string, string> = {}) {
  const stored = new Map<string, Version[]>();
  const filter: Filter = {
    rules: { ...RULES, ...rules },
    history: {
      of: (path) => stored.get(path) ?? [],
      all: () => [...stored].map(([path, versions]) => ({ path, versions })),
      add: (path, version) => stored.set(path, [version, ...(stored.get(path) ?? [])]),
    },
    indexed: (path) => (index[path] === undefined ? undefined : Buffer.from(index[path])),
  };
  return {
    filter,
    smudge: (path: string, text: string) => smudge(path, Buffer.from(text), filter).toString(),
    clean: (path: string, text: string) => clean(path, Buffer.from(text), filter).toString(),
  };
}
