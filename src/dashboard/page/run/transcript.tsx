import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { labelOf, nameOf } from '../../../orchestrator/record/run.ts';
import { visible } from '../../../system/text.ts';
import type { Problem, RunSummary, TranscriptLine, TranscriptPage } from '../../protocol.ts';
import { get, POLL_MS, problemOf } from '../client.ts';
import { Note } from '../components.tsx';
import { count } from '../format.ts';
import type { Tone } from '../status.ts';
import { useTail } from '../tail.tsx';

const MAX_BYTES = 16 * 1024 * 1024;
const LINES_AT_ONCE = 500;

/** The filter searches every line, but only the last ones that match are in the document. */
export function Transcript({ run, task }: { run: RunSummary; task: string | undefined }): JSX.Element {
  const { lines, isCut, problem } = useTranscript(run.id);
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  const { view, shown, controls, passesFilter } = useTail(lines, task);
  const matching = useMemo(() => {
    const ofTask = task === undefined ? shown : shown?.filter((line) => line.task === task);
    return ofTask?.filter(({ tool = '', text }) => passesFilter(`${tool} ${text}`));
  }, [shown, task, passesFilter]);
  const rows = useMemo(() => matching?.slice(-limit).map(row), [matching, limit]);
  const earlier = (matching?.length ?? 0) - limit;

  const fromEnd = useRef(0);
  const showEarlier = () => {
    const { scrollHeight = 0, scrollTop = 0 } = view.ref.current ?? {};
    fromEnd.current = scrollHeight - scrollTop;
    setLimit(limit + LINES_AT_ONCE);
  };
  useLayoutEffect(
    () => view.ref.current?.scrollTo({ top: view.ref.current.scrollHeight - fromEnd.current }),
    [limit],
  );

  return (
    <section class="transcript" aria-label="Transcript">
      <header>
        {controls}
        {matching && <span class="muted">{count(matching.length)} lines</span>}
      </header>
      <Note problem={problem} />
      <div class="lines" {...view}>
        {earlier > 0 && (
          <button type="button" onClick={showEarlier}>
            Show earlier ({count(earlier)} lines)
          </button>
        )}
        {earlier <= 0 && isCut && <p class="muted">For earlier lines: ktrdr orchestrator logs {run.id}</p>}
        {rows}
        {!matching?.length && (
          <p class="muted">{!lines ? 'Loading…' : lines.length > 0 ? 'No line matches.' : 'No lines yet.'}</p>
        )}
      </div>
    </section>
  );
}

type NumberedLine = TranscriptLine & { number: number };

const MARKS: Record<string, Tone> = { '✓': 'good', '✗': 'bad' };
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: 'medium', hourCycle: 'h23' });

function row({ number, at, task, kind, tool, text }: NumberedLine): JSX.Element {
  return (
    <div key={number} class={`entry-${kind}`}>
      <time class="mono" dateTime={at}>
        {CLOCK.format(new Date(at))}
      </time>
      <span class="source mono">{task && shortName({ id: task })}</span>
      <span class={kind === 'step' ? MARKS[text.charAt(0)] : undefined}>
        {tool && <b>{tool} </b>}
        {visible(text)}
      </span>
    </div>
  );
}

function shortName(task: { id: string }): string {
  return labelOf(task) === task.id ? nameOf(task) : labelOf(task);
}

interface Loaded {
  /** Undefined until the end of the file has first been reached. */
  lines?: NumberedLine[];
  /** Whether the file begins before the first line. */
  isCut?: boolean;
  problem?: Problem;
}

function useTranscript(run: string): Loaded {
  const [loaded, setLoaded] = useState<Loaded>({});
  useEffect(() => {
    const lines: NumberedLine[] = [];
    let from = -MAX_BYTES;
    let isOpen = true;
    const catchUp = async () => {
      for (let before: number | undefined; isOpen && before !== from; ) {
        const page = await get<TranscriptPage>(`runs/${run}/transcript?from=${from}`);
        for (const line of page.lines) lines.push({ ...line, number: lines.length });
        [before, from] = [from, page.next];
      }
      setLoaded((old) => ({
        lines: old.lines?.length === lines.length ? old.lines : [...lines],
        isCut: old.isCut ?? from > MAX_BYTES,
      }));
    };
    const poll = async () => {
      await catchUp().catch((error: unknown) => setLoaded((old) => ({ ...old, problem: problemOf(error) })));
      if (isOpen) setTimeout(poll, POLL_MS);
    };
    void poll();
    return () => (isOpen = false);
  }, [run]);
  return loaded;
}
