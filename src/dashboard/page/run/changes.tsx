import type { JSX } from 'preact';
import { useCallback, useMemo, useRef, useState } from 'preact/hooks';
import { plural, visible } from '../../../system/text.ts';
import type { DiffSection, RunDetails, RunDiff } from '../../protocol.ts';
import { useFetched } from '../client.ts';
import { Badge, Empty, Note } from '../components.tsx';
import { useDraft } from '../controls.tsx';
import { count } from '../format.ts';
import { FileDiff, type FileDiffProps, LineCounts } from './file-diff.tsx';
import type { PatchLine } from './patch.ts';
import { type Comment, RedoBox } from './redo-box.tsx';

const FILES_AT_ONCE = 200;
const QUOTED_CHARS = 120;

interface Props {
  details: RunDetails;
  /** Default: the whole run. */
  task: string | undefined;
  refresh: () => Promise<void>;
}

export function Changes({ details, task, refresh }: Props): JSX.Element {
  const { run, tasks } = details;
  const progress = tasks.map(({ commit, status, failures }) => [commit, status, failures.length]).join();
  const query = task === undefined ? '' : `?task=${encodeURIComponent(task)}`;
  const { data: diff, problem } = useFetched<RunDiff>(
    `runs/${run.id}/diff${query}`,
    `${run.status} ${progress}`,
  );
  const [limit, setLimit] = useState(FILES_AT_ONCE);

  const finished = tasks.filter(({ kind, status }) => kind === 'task' && status === 'completed');
  const [comment, updateComment] = useDraft<Comment>(`comment/${run.id}`, { text: '' });
  const input = useRef<HTMLTextAreaElement>(null);
  const quote = useCallback(
    (path: string, line?: PatchLine) => {
      const author = task ?? finished.findLast(({ files }) => files.includes(path))?.id;
      // The first remark chooses the task. After that, only the person does.
      updateComment((draft) => ({
        text: `${draft.text.trim()}\n\n${referenceTo(path, line)}\n`.trimStart(),
        task: draft.text.trim() === '' ? author : (draft.task ?? author),
      }));
      input.current?.focus();
    },
    [progress],
  );
  const target = [comment.task, task, finished.length === 1 && finished[0]?.id]
    .map((id) => finished.find((candidate) => candidate.id === id))
    .find(Boolean);
  const canComment = finished.length > 0 && !run.sandboxGone;

  // The rest renders at each poll and each key stroke, which a large diff would slow down.
  const [files, index] = useMemo(() => {
    if (!diff?.sections.length) return [];
    const showMore = () => setLimit(limit + FILES_AT_ONCE);
    const shared = { run: run.id, limit, showMore, onComment: canComment ? quote : undefined };
    return [
      diff.sections.map((section, index) => (
        <Section key={index} index={index} section={section} {...shared} />
      )),
      <FileIndex sections={diff.sections} limit={limit} />,
    ];
  }, [diff, limit, canComment, quote]);

  return (
    <div class="with-sidebar changes">
      <div class="sections">
        <Note problem={problem} />
        {diff?.sections.length === 0 && <Empty>No file has changed.</Empty>}
        {files}
      </div>
      <aside class="sidebar" aria-label="Review">
        {(canComment || comment.text !== '') && (
          <RedoBox
            {...{ run, finished, target, refresh, input }}
            text={comment.text}
            onChange={(change) => updateComment((draft) => ({ ...draft, ...change }))}
          />
        )}
        {index}
      </aside>
    </div>
  );
}

interface SectionProps extends Pick<FileDiffProps, 'run' | 'section' | 'onComment'> {
  index: number;
  /** How many files to list. */
  limit: number;
  showMore: () => void;
}

function Section({ run, section, index, limit, showMore, onComment }: SectionProps): JSX.Element {
  const { title, committed, files } = section;
  return (
    <section aria-label={title}>
      <h2>
        {title} {!committed && <Badge label="not on the branch" tone="warn" />}
        <span class="muted">
          {plural(files.length, 'file')} <LineCounts files={files} />
        </span>
      </h2>
      {files.slice(0, limit).map((file, position) => (
        <FileDiff
          key={file.path}
          id={anchorOf(index, position)}
          run={run}
          section={section}
          file={file}
          onComment={committed ? onComment : undefined}
        />
      ))}
      {files.length > limit && (
        <button type="button" onClick={showMore}>
          Show more ({count(files.length - limit)} files left)
        </button>
      )}
    </section>
  );
}

function referenceTo(path: string, line: PatchLine | undefined): string {
  if (!line) return `${path}:`;
  const place = line.after === undefined ? `${path}, removed line ${line.before}` : `${path}:${line.after}`;
  return `${place}\n> ${line.text.trim().slice(0, QUOTED_CHARS)}`;
}

function anchorOf(section: number, file: number): string {
  return `file-${section}-${file}`;
}

function FileIndex({ sections, limit }: { sections: DiffSection[]; limit: number }): JSX.Element {
  const show = (anchor: string) => {
    const file = document.getElementById(anchor);
    file?.scrollIntoView();
    file?.querySelector('button')?.focus();
  };
  return (
    <nav class="card file-index" aria-label="Files">
      {sections.map(({ title, committed, files }, index) => (
        <ul key={index} aria-label={title}>
          {!committed && <li class="state warn">Not on the branch</li>}
          {files.slice(0, limit).map((file, position) => (
            <li key={file.path}>
              <button type="button" class="plain mono" onClick={() => show(anchorOf(index, position))}>
                {visible(file.path)}
              </button>
              <LineCounts files={[file]} />
            </li>
          ))}
        </ul>
      ))}
    </nav>
  );
}
