// Bundles the CLI and the library. Each `import()` becomes its own chunk, so a command loads only what it uses.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { build, transform } from 'esbuild';
import { licencesOf } from './licences.js';

// `import text from './file?raw'` embeds a file, as it does under vitest.
const rawImports = {
  name: 'raw-imports',
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path.replace('?raw', '')),
      suffix: '?raw',
    }));
    bundler.onLoad({ filter: /./ }, ({ path, suffix }) =>
      suffix === '?raw' ? { contents: readFileSync(path), loader: 'text' } : undefined,
    );
  },
};

// `import script from './page.tsx?browser'` embeds that file and its imports, bundled for a browser.
const browserInputs = [];
const browserImports = {
  name: 'browser-imports',
  setup(bundler) {
    bundler.onResolve({ filter: /\?browser$/ }, ({ path, resolveDir }) => ({
      path: relative('.', join(resolveDir, path.replace('?browser', ''))),
      namespace: 'browser',
    }));
    bundler.onLoad({ filter: /./, namespace: 'browser' }, async ({ path }) => {
      const options = { bundle: true, minify: true, target: 'es2022', write: false, metafile: true };
      const page = await build({ entryPoints: [resolve(path)], ...options });
      browserInputs.push(...Object.keys(page.metafile.inputs));
      return { contents: page.outputFiles[0].text, loader: 'text' };
    });
  },
};

const { outputFiles, metafile } = await build({
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  chunkNames: 'chunks/[name]-[hash]',
  write: false,
  metafile: true,
  plugins: [rawImports, browserImports],
  logLevel: 'warning',
});

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist/chunks', { recursive: true });

// Node starts CommonJS much sooner, but esbuild splits only ES modules. So each chunk is converted afterwards.
const asCommonJs = {
  format: 'cjs',
  platform: 'node',
  supported: { 'dynamic-import': false },
  minifySyntax: true,
};
await Promise.all(
  outputFiles.map(async ({ path, text }) => writeFileSync(path, (await transform(text, asCommonJs)).code)),
);
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
chmodSync('dist/cli.js', 0o755);

writeFileSync(
  'dist/THIRD-PARTY-LICENCES.txt',
  licencesOf([...Object.keys(metafile.inputs), ...browserInputs]),
);
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.types.json'], { stdio: 'inherit' });
