import { readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { hasCode } from './errors.ts';
import { isInside } from './files.ts';

/** Linux follows no more. */
const MAX_LINKS = 40;

/**
 * Follows a path's symlinks for as long as they stay in `root`. `realPath` can't tell where another process would end
 * up: root may enter folders that we may not, a virtual machine has other files, and `/proc/self` differs for each.
 * A path that can't be followed to its end counts as leaving.
 */
export function followLinks(root: string, path: string): { target: string; leaves: boolean } {
  const rest = relative(root, path).split('/');
  const leaving = (from: string) => ({ target: [from, ...rest].join('/'), leaves: true });
  let current = root;
  for (let links = 0; rest.length > 0; ) {
    current = join(current, rest.shift() ?? '');
    if (!isInside(root, current)) return leaving(current);
    if (current === root) continue;
    let link: string;
    try {
      link = readlinkSync(current);
    } catch (error) {
      if (hasCode(error, 'EINVAL', 'ENOENT', 'ENOTDIR')) continue;
      return leaving(current);
    }
    const isBelowRoot = `${link}/`.startsWith(`${root}/`);
    if (++links > MAX_LINKS || (isAbsolute(link) && !isBelowRoot)) return leaving(link);
    current = isBelowRoot ? root : dirname(current);
    rest.unshift(...link.slice(isBelowRoot ? root.length : 0).split('/'));
  }
  return { target: current, leaves: false };
}
