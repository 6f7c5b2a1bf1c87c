import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter } from '../../../src/agent/streams.ts';

function split(text: string, chunkBytes: number, limit?: number): string[] {
  const lines: string[] = [];
  const splitter = new LineSplitter((line) => lines.push(line), limit);
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkBytes) splitter.write(bytes.subarray(at, at + chunkBytes));
  splitter.end();
  return lines;
}

test('lines come out whole, wherever the chunks are cut', () => {
  const line = fc.string({ unit: 'grapheme' });
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 9 }), (lines, chunkBytes) => {
      expect(split(lines.map((text) => `${text}\n`).join(''), chunkBytes)).toEqual(lines);
    }),
  );
});

test('a long line loses its end, and the next is unharmed', () => {
  expect(split(`${'x'.repeat(100)}\nlast`, 7, 10)).toEqual(['x'.repeat(10), 'last']);
});
