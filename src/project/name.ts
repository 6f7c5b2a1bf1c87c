import { basename, dirname } from 'node:path';
import type { Repository } from '../git/repository.ts';
import { slugify } from '../system/text.ts';
import { PRESET_PROJECT } from './preset.ts';
import type { Settings } from './settings.ts';

const MAX_LENGTH = 40;

export function projectName(repository: Repository, settings: Settings, preset: boolean): string {
  const wanted = settings.project ?? (preset ? PRESET_PROJECT : folderName(repository));
  return slugify(slugify(wanted).slice(0, MAX_LENGTH)) || 'project';
}

/** A bare repository is `shop.git`, or a hidden folder in `shop`. */
function folderName({ mainPath, commonDir }: Repository): string {
  if (mainPath) return basename(mainPath);
  return basename(commonDir).startsWith('.') ? basename(dirname(commonDir)) : basename(commonDir, '.git');
}
