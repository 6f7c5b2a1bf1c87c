// Bundles the CLI and the library. Each `import()` becomes its own chunk, so a command loads only what it uses.
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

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

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // Bundled CommonJS libraries require Node's own modules.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  plugins: [rawImports],
  logLevel: 'warning',
});
chmodSync('dist/cli.js', 0o755);
