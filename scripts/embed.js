// Bundling, and the plugin that embeds files and programs as text.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { build } from 'rolldown';

/** The files that went into any bundle, for their licences. */
export const bundled = [];

export async function bundle(options) {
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

const forNode = { tsconfig: false, platform: 'node', write: false, output: { format: 'cjs', minify: true } };

const EMBEDDERS = {
  // `import text from './file?raw'` embeds a file, as it does under vitest.
  raw: (file) => readFileSync(file, 'utf8'),
  // `import script from './page.tsx?browser'` embeds that file and its imports, bundled for a browser.
  browser: async (input) => (await bundle({ input, ...forBrowser }))[0].code,
  // `import script from './program.ts?node'` does the same for a program that Node runs by itself.
  node: async (input) => (await bundle({ input, ...forNode }))[0].code,
};

export const embed = {
  name: 'embed',
  resolveId: {
    filter: { id: /\?(raw|browser|node)$/ },
    handler: (source, importer) => resolve(dirname(importer), source),
  },
  load: {
    filter: { id: /\?(raw|browser|node)$/ },
    async handler(id) {
      const [, file, kind] = /(.*)\?(\w+)$/.exec(id);
      return { code: await EMBEDDERS[kind](file), moduleType: 'text' };
    },
  },
};

/** The same for vitest, which has `?raw` built in. */
export const embedPrograms = {
  name: 'embed-programs',
  enforce: 'pre',
  async load(id) {
    const [, file] = /(.*)\?node$/.exec(id) ?? [];
    return file && `export default ${JSON.stringify(await EMBEDDERS.node(file))};`;
  },
};
