// Text from an agent or a program must not become a table cell, an image, a tag, a mention or a link to an issue.
import { stripVTControlCharacters } from 'node:util';

export function escapeMarkdown(text: string): string {
  return text
    .replace(/\p{Cc}/gu, ' ')
    .replace(/[\\`*_[\]<>|#~&]/g, '\\$&')
    .replace(/@(?=\w)|#(?=\d)/g, '$&\u200B');
}

export function code(text: string): string {
  const longest = longestRunOfTicks(text);
  const [ticks, pad] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return `${ticks}${pad}${plain(text).trim().replace(/\n/g, '; ')}${pad}${ticks}`;
}

export function codeBlock(text: string): string {
  const content = plain(text).trimEnd();
  const fence = '`'.repeat(Math.max(3, longestRunOfTicks(content) + 1));
  return `${fence}text\n${content}\n${fence}`;
}

export function quote(text: string): string {
  if (text.trim() === '') return '';
  return text
    .trim()
    .split('\n')
    .map((line) => `> ${escapeMarkdown(line)}`.trimEnd())
    .join('\n');
}

export function bullets(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

/** The blocks under a heading, or nothing if all are empty. */
export function section(heading: string, ...blocks: string[]): string[] {
  return blocks.some(Boolean) ? [heading, ...blocks.filter(Boolean)] : [];
}

/** The same, folded away. */
export function folded(summary: string, ...blocks: string[]): string[] {
  const content = section(`<details>\n<summary>${summary}</summary>`, ...blocks);
  return content.length > 0 ? [...content, '</details>'] : [];
}

function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, '');
}

function longestRunOfTicks(text: string): number {
  return (plain(text).match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}
