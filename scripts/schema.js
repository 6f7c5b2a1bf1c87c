// Writes ktrdr.schema.json, which gives editors completion and checks for ktrdr.yaml.
import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { outputFiles } = await build({
  entryPoints: ['src/project/json-schema.ts'],
  bundle: true,
  format: 'esm',
  platform: 'node',
  write: false,
});
const { jsonSchema } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
writeFileSync('ktrdr.schema.json', `${JSON.stringify(jsonSchema(), null, 2)}\n`);
