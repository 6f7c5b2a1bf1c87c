import { useEffect, useState } from 'preact/hooks';
import type { LogLine, Problem, SandboxView } from '../protocol.ts';
import { follow, problemOf } from './client.ts';

export type NumberedLine = LogLine & { number: number };

const MAX_LINES = 2000;
const PAINT_MS = 200;
const RETRY_MS = 2000;

/** The latest lines of a sandbox's log, or of one service's. */
export function useLogLines(
  sandbox: SandboxView,
  service: string | undefined,
): { lines: NumberedLine[]; problem?: Problem } {
  const [log, setLog] = useState<{ lines: NumberedLine[]; problem?: Problem }>({ lines: [] });
  const [turn, setTurn] = useState(0);
  const path = `sandboxes/${sandbox.id}/logs${service ? `?service=${encodeURIComponent(service)}` : ''}`;
  // A stream follows the containers that it found at its start, so it begins afresh when those change.
  const states = sandbox.services.filter(({ name }) => name === (service ?? name)).map(({ state }) => state);

  useEffect(() => {
    const ended = new AbortController();
    let lines: NumberedLine[] = [];
    let count = 0;
    let painter: number | undefined;
    const paint = (problem?: Problem) => {
      painter = undefined;
      if (!ended.signal.aborted) setLog({ lines, problem });
    };
    const add = (batch: LogLine[]) => {
      lines = [...lines, ...batch.map((line) => ({ ...line, number: count++ }))].slice(-MAX_LINES);
      painter ??= window.setTimeout(() => paint(), PAINT_MS);
    };
    void follow(path, ended.signal, add)
      .then(() => undefined, problemOf)
      .then((problem) => {
        clearTimeout(painter);
        paint(problem);
        // Containers can be replaced between two looks at their states.
        if (states.includes('running')) setTimeout(() => ended.signal.aborted || setTurn(turn + 1), RETRY_MS);
      });
    return () => ended.abort();
  }, [path, states.join(), turn]);

  useEffect(() => setLog({ lines: [] }), [path]);
  return log;
}
