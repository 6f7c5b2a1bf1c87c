import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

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
  isPaused: boolean;
  followAgain: () => void;
}

/**
 * Keeps a log scrolled to its end. While the person has scrolled up, `shown` stays as it was, so that nothing moves.
 * A new `selection` follows again.
 */
export function useTail<T>(live: T, selection: string): Tail<T> {
  const [paused, setPaused] = useState<T>();
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => setPaused(undefined), [selection]);
  useLayoutEffect(() => {
    if (!paused) ref.current?.scrollTo({ top: ref.current.scrollHeight });
  }, [paused, live, selection]);

  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = ref.current ?? {};
    setPaused(scrollHeight - scrollTop - clientHeight > NEAR_END_PX ? (paused ?? live) : undefined);
  };
  const followAgain = () => {
    setPaused(undefined);
    ref.current?.focus();
  };
  const view = { ref, onScroll, tabIndex: 0, role: 'log', 'aria-live': 'off' } as const;
  return { view, shown: paused ?? live, isPaused: paused !== undefined, followAgain };
}
