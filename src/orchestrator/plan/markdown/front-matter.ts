import { parseDocument } from 'yaml';
import { isObject } from '../../../system/state-file.ts';

interface FrontMatter {
  /** How many lines it takes up. */
  length: number;
  documentNames: string[];
  warning?: string;
}

const MAX_CHARS = 16 * 1024;
const NONE: FrontMatter = { length: 0, documentNames: [] };

export function parseFrontMatter(lines: string[]): FrontMatter {
  if (lines[0]?.trimEnd() !== '---') return NONE;
  const end = lines.findIndex((line, index) => index > 0 && line.trimEnd() === '---');
  const yaml = lines.slice(1, Math.max(1, end)).join('\n');
  // A file may also open with a horizontal rule.
  if (!/^[\w-]+:/m.test(yaml) || /^#{2,4} task /im.test(yaml)) return NONE;

  const values = yaml.length <= MAX_CHARS ? parseMapping(yaml) : undefined;
  if (!values) {
    const warning = 'The front matter could not be read as YAML, so it names no design documents';
    return { length: end + 1, documentNames: [], warning };
  }
  const names = Object.entries(values).flatMap(([key, value]) => documentsIn(key, value));
  return { length: end + 1, documentNames: [...new Set(names)] };
}

function parseMapping(yaml: string): Record<string, unknown> | undefined {
  try {
    const document = parseDocument(yaml);
    const values: unknown = document.errors.length === 0 && document.toJS();
    return isObject(values) ? values : undefined;
  } catch {
    return undefined;
  }
}

function documentsIn(key: string, value: unknown): string[] {
  const texts = (isObject(value) ? Object.values(value) : [value])
    .flat()
    .filter((item) => typeof item === 'string');
  const names = texts.map((text) => text.split('#')[0]?.trim() ?? '').filter((name) => name !== '');
  const namesDocuments = /^(design|architecture|spec|doc|document)s?$/i.test(key);
  return names.filter((name) => namesDocuments || /^\S+\.(md|markdown|rst|adoc|txt)$/i.test(name));
}
