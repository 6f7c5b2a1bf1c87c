import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** Undoes what `readText` did to `original`: `text` gets its encoding, its byte order mark and each line's ending. */
export function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  const endings = new TextDecoder(encoding ?? 'utf-8').decode(original).matchAll(/\r\n?|\n/g);
  const restored = (encoding ? '\uFEFF' : '') + text.replace(/\n/g, () => endings.next().value?.[0] ?? '\n');
  if (encoding === 'utf-16be') return Buffer.from(restored, 'utf16le').swap16();
  return Buffer.from(restored, encoding ?? 'utf8');
}
