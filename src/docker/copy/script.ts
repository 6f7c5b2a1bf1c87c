// Docker commands as lines of a shell script.
import { shellWord } from '../../system/text.ts';

export function script(...commands: (string | undefined)[]): string {
  return commands.filter(Boolean).join('\n');
}

export function onEach(command: string, ids: string[]): string {
  return ids.length > 0 ? `docker ${command} ${ids.join(' ')}` : '';
}

/** A container may have been removed or released meanwhile. */
export function ifPossible(command: string): string {
  return command && `${command} 2>/dev/null || true`;
}

export function docker(...args: string[]): string {
  return ['docker', ...args].map(shellWord).join(' ');
}
