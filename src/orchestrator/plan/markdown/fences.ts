interface LiteralLines {
  /** For each line, whether it is code or a comment, where a `#` starts no heading. */
  literal: boolean[];
  /** The index of a line that opens a fence or a comment which never ends. */
  unclosed?: number;
}

interface Fence {
  indent: number;
  marker: string;
  tagged: boolean;
  inListItem: boolean;
}

const MAX_INDENT = 3;

/**
 * Authors put ``` fences inside ``` fences, and CommonMark ends the outer one at the inner one's end.
 * So a fence with a language tag counts as nested, unless that reading leaves a fence open.
 */
export function findLiteralLines(lines: string[]): LiteralLines {
  const nested = scan(lines, { nesting: true });
  return nested.unclosed === undefined ? nested : scan(lines, { nesting: false });
}

function scan(lines: string[], { nesting }: { nesting: boolean }): LiteralLines {
  const open: Fence[] = [];
  let inComment = false;
  let openedAt = 0;
  const literal = lines.map((line, index) => {
    const current = open.at(-1);
    const fence = parseFence(line);
    if (current) {
      if (!fence || !canClose(fence, current)) return true;
      if (!fence.tagged) open.pop();
      else if (nesting) open.push(fence);
      return true;
    }
    if (!inComment) openedAt = index;
    if (inComment || /^ {0,3}<!--/.test(line)) {
      inComment = !line.includes('-->');
      return true;
    }
    if (fence && (fence.indent <= MAX_INDENT || fence.inListItem)) open.push(fence);
    return open.length > 0;
  });
  return { literal, unclosed: open.length > 0 || inComment ? openedAt : undefined };
}

function parseFence(line: string): Fence | undefined {
  const [start, spaces = '', bullet = '', marker] =
    /^( *)((?:[-*+]|\d{1,9}[.)]) +)?(`{3,}|~{3,})/.exec(line) ?? [];
  if (!start || !marker) return undefined;
  const tag = line.slice(start.length).trim();
  const isInlineCode = marker.startsWith('`') && tag.includes('`');
  if (isInlineCode) return undefined;
  return { indent: spaces.length + bullet.length, marker, tagged: tag !== '', inListItem: bullet !== '' };
}

/** Whether `fence` can close `open` or nest in it: the same character, no shorter, and not indented as content. */
function canClose(fence: Fence, open: Fence): boolean {
  const isContent = fence.inListItem || fence.indent > open.indent + MAX_INDENT;
  return fence.marker.startsWith(open.marker) && !isContent;
}
