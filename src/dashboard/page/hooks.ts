import { useEffect, useRef, useState } from 'preact/hooks';
import type { Problem } from '../protocol.ts';
import { get, post, problemOf } from './client.ts';

const POLL_MS = 1500;
// A hidden tab still polls, to keep the count in its title current.
const HIDDEN_POLL_MS = 15_000;

export interface Polled<T> {
  /** The last successful response, kept while requests fail. */
  data?: T;
  problem?: Problem;
  refresh: () => Promise<void>;
}

export function usePolled<T>(path: string): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, 'refresh'>>({});
  const [refresh] = useState(() => {
    let timer: number | undefined;
    let latest = 0;
    return async function poll() {
      clearTimeout(timer);
      const requestId = ++latest;
      const outcome = await get<T>(path).then(
        (data) => ({ data, problem: undefined }),
        (error: unknown) => ({ problem: problemOf(error) }),
      );
      if (requestId !== latest) return;
      setState((before) => ({ ...before, ...outcome }));
      timer = window.setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
    };
  });
  useEffect(() => {
    document.addEventListener('visibilitychange', refresh);
    void refresh();
  }, [refresh]);
  return { ...state, refresh };
}

export interface Actions {
  /** Whether a request is in flight. Further ones are ignored meanwhile, so a double click acts once. */
  busy: boolean;
  problem?: Problem;
  send: (verb: string, body?: object) => Promise<void>;
  dismiss: () => void;
}

/** Posts to `PATH/VERB`, and then calls `refresh`. */
export function useActions(path: string, refresh: () => Promise<void>): Actions {
  const [state, setState] = useState<{ busy: boolean; problem?: Problem }>({ busy: false });
  const sending = useRef(false);
  const send = async (verb: string, body?: object) => {
    if (sending.current) return;
    sending.current = true;
    setState({ busy: true });
    const problem = await post(`${path}/${verb}`, body).then(() => undefined, problemOf);
    await refresh();
    sending.current = false;
    setState({ busy: false, problem });
  };
  return { ...state, send, dismiss: () => setState({ busy: sending.current }) };
}
