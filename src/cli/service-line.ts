import type { ProgressEvent, ServiceProgress } from '../system/operation.ts';
import type { Colour } from './format.ts';

const LOOKS: Record<ServiceProgress, [mark: string, words: string, colour: Colour]> = {
  waiting: ['·', 'waiting', 'dim'],
  starting: ['·', 'starting', 'dim'],
  restarting: ['↻', 'restarting', 'yellow'],
  ready: ['✓', 'ready', 'green'],
  unverified: ['✓', 'running, not verified', 'yellow'],
  completed: ['✓', 'completed', 'green'],
  failed: ['✗', 'failed', 'red'],
};

export function serviceLine({
  service,
  state,
  detail,
}: ProgressEvent & { type: 'service' }): [string, Colour] {
  const [mark, words, colour] = LOOKS[state];
  return [`  ${mark} ${service}: ${words}${detail ? ` (${detail})` : ''}`, colour];
}
