import { readText } from '../system/files.ts';
import { DEFAULT_SETTINGS, type Settings } from './settings.ts';

export function readSettings(file: string): Promise<Settings> {
  return settingsFrom(readText(file), file);
}

/** The YAML and schema libraries load only for a project that has settings. */
export async function settingsFrom(text: string | undefined, file: string): Promise<Settings> {
  if (!text) return DEFAULT_SETTINGS;
  const { parseSettings } = await import('./parse-settings.ts');
  return parseSettings(text, file);
}
