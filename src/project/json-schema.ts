import * as z from 'zod';
import { settingsSchema } from './schema.ts';
import { SETTINGS_FILE } from './settings.ts';

/** What `npm run schema` writes to `ktrdr.schema.json`. Draft 7 is the one that every editor reads. */
export function jsonSchema(): object {
  return { title: SETTINGS_FILE, ...z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' }) };
}
