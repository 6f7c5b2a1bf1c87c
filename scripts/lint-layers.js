// An oxlint plugin that holds the layers of docs/architecture.md. It sees `import()` and type imports too.
import { dirname, relative, resolve, sep } from 'node:path';

const SOURCE = resolve(import.meta.dirname, '../src');
/** Stands for the files that lie directly in a folder. */
const FILES = '*.ts';

/** Each folder's layers, from the top. Those in one row may not import each other. */
const LAYERS = {
  '': [
    FILES,
    'cli',
    'mcp dashboard',
    'remote',
    'doctor',
    'orchestrator',
    'agent',
    'sandbox',
    'project',
    'docker git',
    'system',
  ],
  orchestrator: [FILES, 'steps', 'workspace', 'decide', 'record', 'plan'],
  sandbox: [
    FILES,
    'repair',
    'snapshots',
    'gate',
    'apply',
    'trust',
    'stack',
    'worktree',
    'files',
    'overlay',
    'ports',
    'record',
  ],
};

function violation(importer, imported) {
  for (const [folder, layers] of Object.entries(LAYERS)) {
    const [from, to] = [importer, imported].map((file) => layerOf(resolve(SOURCE, folder), file));
    if (from === undefined || to === undefined || from === to) continue;
    const rank = (layer) => layers.findIndex((row) => row.split(' ').includes(layer));
    const unknown = [from, to].find((layer) => rank(layer) === -1);
    if (unknown) return `${unknown}/ has no place among the layers in scripts/lint-layers.js.`;
    if (rank(to) <= rank(from)) return `Imports point down the layers, so ${from} may not import ${to}.`;
  }
  return undefined;
}

function layerOf(folder, file) {
  const [first, ...rest] = relative(folder, file).split(sep);
  if (first === '..') return undefined;
  return rest.length === 0 ? FILES : first;
}

function create(context) {
  const check = ({ source }) => {
    if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
    const message = violation(context.filename, resolve(dirname(context.filename), source.value));
    if (message) context.report({ node: source, message });
  };
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    TSImportType: check,
    ExportNamedDeclaration: check,
    ExportAllDeclaration: check,
  };
}

export default { meta: { name: 'ktrdr' }, rules: { layers: { create } } };
