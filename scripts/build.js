// Bundles the CLI and the library. Each `import()` becomes its own chunk, so a command loads only what it uses.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, writeFileSync } from 'node:fs';
import manifest from '../package.json' with { type: 'json' };
import { bundle, bundled, embed } from './embed.js';
import { licencesOf } from './licences.js';

// Each file costs about half a millisecond to load, so all that the quick commands import is kept together.
const QUICK = ['cli/terminal', 'cli/sandbox/env', 'cli/sandbox/status', 'cli/sandbox/exec'];
const groups = QUICK.map((files, index) => ({
  name: `quick-${index}`,
  test: new RegExp(`/src/${files}\\.ts$`),
}));

const output = await bundle({
  input: { cli: 'src/cli/main.ts', index: 'src/index.ts', host: 'src/host.ts' },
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
// A host keeps each build apart, under this version.
const digest = createHash('sha256')
  .update(output.map(({ code }) => code).join())
  .digest('hex')
  .slice(0, 12);
writeFileSync(
  'dist/package.json',
  `${JSON.stringify({ type: 'commonjs', version: `${manifest.version}+${digest}` })}\n`,
);
chmodSync('dist/cli.js', 0o755);

writeFileSync('dist/THIRD-PARTY-LICENCES.txt', licencesOf(bundled));
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.types.json'], { stdio: 'inherit' });
