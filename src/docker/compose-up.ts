import { hasCode, messageOf } from '../system/errors.ts';
import type { RunOptions } from '../system/process.ts';
import { type ComposeProject, compose } from './compose.ts';

export interface UpRequest {
  build?: boolean;
  /** Lets Compose start the services too, at its own pace. */
  start?: boolean;
}

// Compose gives no code for these, only words. The first that matches wins.
const REASONS = {
  'dependency-failed': /dependency failed to start|didn't complete successfully/,
  'subnet-taken': /pool overlaps|networks have overlapping/i,
  paused: /cannot start a paused container/,
  // An interrupted Compose can leave the engine still making or removing a container.
  'passing-conflict': /is already in use by container|already in progress|marked for removal|already exists/,
};

export async function composeUp(
  project: ComposeProject,
  request: UpRequest,
  options: RunOptions,
): Promise<void> {
  await compose(project, [...upArguments(request), '--remove-orphans'], options);
}

export function upArguments({ build, start }: UpRequest): string[] {
  return ['up', '-d', ...(start ? [] : ['--no-start']), ...(build ? ['--build'] : [])];
}

/** Recognises the failures of `composeUp` that a caller can do something about. */
export function whyUpFailed(error: unknown): keyof typeof REASONS | undefined {
  if (!hasCode(error, 'compose-failed')) return undefined;
  const reasons = Object.keys(REASONS) as (keyof typeof REASONS)[];
  return reasons.find((reason) => REASONS[reason].test(messageOf(error)));
}
