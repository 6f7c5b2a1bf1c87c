// Writes ktrdr.schema.json, which gives editors completion and checks for ktrdr.yaml.
import { writeFileSync } from 'node:fs';
import { build } from 'rolldown';

const { output } = await build({ input: 'src/project/schema.ts', platform: 'node', write: false });
const { jsonSchema } = await import(`data:text/javascript,${encodeURIComponent(output[0].code)}`);
writeFileSync('ktrdr.schema.json', `${JSON.stringify(jsonSchema(), null, 2)}\n`);
