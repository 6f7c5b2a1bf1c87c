import fc from 'fast-check';
import { expect, test } from 'vitest';
import { lineSplitter } from '../../../src/system/process.ts';

function split(text: string, chunkBytes: number, limit?: number): string[] {
  const [bytes, splitter] = [Buffer.from(text), lineSplitter(limit)];
  const lines: string[] = [];
  for (let at = 0; at < bytes.length; at += chunkBytes)
    lines.push(...splitter.push(bytes.subarray(at, at + chunkBytes)));
  return [...lines, ...splitter.end()];
}

test('lines come out complete, wherever the chunks are cut', () => {
  const line = fc.string({ unit: 'grapheme' });
  const ending = fc.constantFrom('\n', '\r\n');
  fc.assert(
    fc.property(fc.array(line), ending, fc.integer({ min: 1, max: 9 }), (lines, end, chunkBytes) => {
      expect(split(lines.map((text) => text + end).join(''), chunkBytes)).toEqual(lines);
    }),
  );
});

test('a line over the limit comes in pieces, and the next is intact', () => {
  expect(split('abcdefgh\nok', 2, 4)).toEqual(['abcdef', 'gh', 'ok']);
});
