import type { JSX, RefObject } from 'preact';
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

const NEAR_END_PX = 24;

interface Tail<T> {
  /** For the element that scrolls. */
  view: {
    ref: RefObject<HTMLDivElement | null>;
    onScroll: () => void;
    tabIndex: 0;
    role: 'log';
    'aria-live': 'off';
  };
  shown: T;
  /** The filter's box, and the button that follows again. */
  controls: JSX.Element;
  passesFilter: (text: string) => boolean;
}

/**
 * Keeps a log scrolled to its end. While the person has scrolled up, `shown` stays as it was, so that nothing moves.
 * A new `selection` or filter follows again.
 */
export function useTail<T>(live: T, selection: string | undefined): Tail<T> {
  const [filter, setFilter] = useState('');
  const passesFilter = useCallback(
    (text: string) => text.toLowerCase().includes(filter.toLowerCase()),
    [filter],
  );
  const [paused, setPaused] = useState<T>();
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => setPaused(undefined), [selection, filter]);
  useLayoutEffect(() => {
    if (!paused) ref.current?.scrollTo({ top: ref.current.scrollHeight });
  }, [paused, live, selection, filter]);

  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = ref.current ?? {};
    setPaused(scrollHeight - scrollTop - clientHeight > NEAR_END_PX ? (paused ?? live) : undefined);
  };
  const followAgain = () => {
    setPaused(undefined);
    ref.current?.focus();
  };
  const view = { ref, onScroll, tabIndex: 0, role: 'log', 'aria-live': 'off' } as const;
  const controls = (
    <>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      {paused && (
        <button type="button" class="primary" onClick={followAgain}>
          Follow
        </button>
      )}
    </>
  );
  return { view, shown: paused ?? live, controls, passesFilter };
}
