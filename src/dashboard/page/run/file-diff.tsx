import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { visible } from '../../../system/text.ts';
import type { DiffFile, DiffSection, Patch } from '../../protocol.ts';
import { useFetched } from '../client.ts';
import { Badge, Note } from '../components.tsx';
import { count } from '../format.ts';
import { type PatchLine, parsePatch } from './patch.ts';

/** A file with more changed lines starts folded. */
const LARGE_LINES = 500;
const LINES_AT_ONCE = 1000;
const LINE_CHARS = 2000;
const SIGNS = { added: '+', removed: '-', context: ' ', note: '' };
const STATUS_TONES = { added: 'good', deleted: 'bad', renamed: 'busy' } as const;

export interface FileDiffProps {
  id: string;
  run: string;
  section: DiffSection;
  file: DiffFile;
  /** Undefined where a comment can't be acted on. */
  onComment?: (path: string, line?: PatchLine) => void;
}

/** Its patch is fetched only once it is open and near the screen. */
export function FileDiff(props: FileDiffProps): JSX.Element {
  const { id, file, onComment } = props;
  const { path, oldPath, status } = file;
  const changed = file.added + file.removed;
  const [isOpen, setIsOpen] = useState(changed <= LARGE_LINES && status !== 'deleted');
  const [isNear, setIsNear] = useState(false);
  const element = useRef<HTMLElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setIsNear(true),
      { rootMargin: '600px' },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  // The room that it will need, so that the files below it don't all count as near.
  const placeholder = <div style={{ height: `${changed * 1.5 + 2}em` }} />;

  return (
    <article id={id} class="file" aria-label={path} ref={element}>
      <header>
        <button
          type="button"
          class="plain folding mono"
          aria-expanded={isOpen}
          onClick={() => setIsOpen(!isOpen)}
        >
          {visible(oldPath ? `${oldPath} → ${path}` : path)}
        </button>
        {status !== 'modified' && <Badge label={status} tone={STATUS_TONES[status]} />}
        <LineCounts files={[file]} />
        {onComment && (
          <button type="button" aria-label={`Comment on ${path}`} onClick={() => onComment(path)}>
            Comment
          </button>
        )}
      </header>
      {isOpen && (isNear ? <FilePatch {...props} placeholder={placeholder} /> : placeholder)}
    </article>
  );
}

export function LineCounts({ files }: { files: DiffFile[] }): JSX.Element {
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + file[side], 0);
  if (files.every(({ binary }) => binary)) return <span class="line-counts mono">binary</span>;
  return (
    <span class="line-counts mono">
      {total('added') > 0 && <ins>+{count(total('added'))}</ins>}{' '}
      {total('removed') > 0 && <del>−{count(total('removed'))}</del>}
    </span>
  );
}

function FilePatch({
  run,
  section,
  file,
  onComment,
  placeholder,
}: FileDiffProps & { placeholder: JSX.Element }): JSX.Element {
  const query = new URLSearchParams({ from: section.from, to: section.to, path: file.path });
  if (file.oldPath) query.append('path', file.oldPath);
  const { data, problem } = useFetched<Patch>(`runs/${run}/patch?${query}`);
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  const lines = useMemo(() => parsePatch(data?.patch ?? ''), [data]);
  if (!data) return problem ? <Note problem={problem} /> : placeholder;
  const rest = lines.length - limit;

  return (
    <>
      <div class="patch mono">
        {lines.slice(0, limit).map((line) => row(line, onComment && (() => onComment(file.path, line))))}
      </div>
      {rest > 0 && (
        <button type="button" class="more" onClick={() => setLimit(limit + LINES_AT_ONCE)}>
          Show more ({count(rest)} lines left)
        </button>
      )}
      {rest <= 0 && data.truncated && (
        <p class="muted more">The rest is too large for this page: ktrdr orchestrator diff {run}</p>
      )}
      {lines.length === 0 && !data.truncated && <p class="muted more">No line has changed.</p>}
    </>
  );
}

function row(line: PatchLine, onComment?: () => void): JSX.Element {
  const { kind, text, before, after } = line;
  const hidden = text.length - LINE_CHARS;
  return (
    <div class={`line-${kind}`}>
      {/* For the mouse. The keyboard has the file's Comment button, rather than a stop on every line. */}
      <span
        class={onComment && kind !== 'note' ? 'numbers commentable' : 'numbers'}
        onClick={kind === 'note' ? undefined : onComment}
      >
        <span>{before}</span>
        <span>{after}</span>
      </span>
      <span class="sign">{SIGNS[kind]}</span>
      <span>
        {visible(text.slice(0, LINE_CHARS))}
        {hidden > 0 && <b> [{count(hidden)} more characters]</b>}
      </span>
    </div>
  );
}
