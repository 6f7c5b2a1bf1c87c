// Bundles the CLI and the library. Each `import()` becomes its own chunk, so a command loads only what it uses.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { build } from 'rolldown';
import { licencesOf } from './licences.js';

const bundled = [];

async function bundle(options) {
  const { output } = await build({ ...options, onLog: failOnWarning });
  bundled.push(...output.flatMap((chunk) => chunk.moduleIds ?? []));
  return output;
}

/** An import that doesn't resolve is only a warning, and would give a bundle that breaks when it runs. */
function failOnWarning(level, log, handle) {
  handle(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log);
}

// Named here because a tsconfig is ignored when the checkout lies below a node_modules, as npm's own clone may.
const forBrowser = {
  tsconfig: false,
  transform: { jsx: { importSource: 'preact' } },
  write: false,
  output: { minify: true },
};

const EMBEDDERS = {
  // `import text from './file?raw'` embeds a file, as it does under vitest.
  raw: (file) => readFileSync(file, 'utf8'),
  // `import script from './page.tsx?browser'` embeds that file and its imports, bundled for a browser.
  browser: async (input) => (await bundle({ input, ...forBrowser }))[0].code,
};

const embed = {
  name: 'embed',
  resolveId: {
    filter: { id: /\?(raw|browser)$/ },
    handler: (source, importer) => resolve(dirname(importer), source),
  },
  load: {
    filter: { id: /\?(raw|browser)$/ },
    async handler(id) {
      const [, file, kind] = /(.*)\?(\w+)$/.exec(id);
      return { code: await EMBEDDERS[kind](file), moduleType: 'text' };
    },
  },
};

// Each file costs about half a millisecond to load, so all that the quick commands import is kept together.
const QUICK = ['cli/terminal', 'cli/sandbox/env', 'cli/sandbox/status', 'cli/sandbox/exec'];
const groups = QUICK.map((files, index) => ({
  name: `quick-${index}`,
  test: new RegExp(`/src/${files}\\.ts$`),
}));

await bundle({
  input: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  platform: 'node',
  plugins: [embed],
  output: {
    dir: 'dist',
    cleanDir: true,
    // Node starts CommonJS much sooner than ES modules.
    format: 'cjs',
    dynamicImportInCjs: false,
    chunkFileNames: 'chunks/[name]-[hash].js',
    codeSplitting: { groups },
    // Less to parse. Names stay, for stack traces.
    minify: { mangle: false },
  },
});
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
chmodSync('dist/cli.js', 0o755);

writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licencesOf(bundled));
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.types.json'], { stdio: 'inherit' });
