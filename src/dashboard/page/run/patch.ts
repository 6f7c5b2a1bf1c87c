export interface PatchLine {
  /** A `note` is a hunk's header, or git's remark on the file. */
  kind: 'added' | 'removed' | 'context' | 'note';
  text: string;
  /** The line's number in the old file, and in the new one. */
  before?: number;
  after?: number;
}

/** The headers that say more than the file's name and status do. */
const REMARK = /^(old mode|new mode|new file mode (?!100644)|Binary files)/;

/** Numbers the lines of a unified diff. */
export function parsePatch(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  let position: { before: number; after: number } | undefined;
  for (const line of patch.split('\n')) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) position = { before: Number(hunk[1]), after: Number(hunk[2]) };
    // A file that becomes a symlink has two parts.
    else if (line.startsWith('diff ')) position = undefined;

    if (hunk || REMARK.test(line) || line.startsWith('\\')) lines.push({ kind: 'note', text: line });
    else if (!position) continue;
    else if (line.startsWith('+')) lines.push({ kind: 'added', text, after: position.after++ });
    else if (line.startsWith('-')) lines.push({ kind: 'removed', text, before: position.before++ });
    else if (line.startsWith(' '))
      lines.push({ kind: 'context', text, before: position.before++, after: position.after++ });
  }
  return lines;
}
