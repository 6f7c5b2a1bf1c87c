import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { KtrdrError } from '../system/errors.ts';

const hint = "Open the URL that 'ktrdr dashboard' printed.";

/** Another site can point its own name at loopback. Any port will do, so that the page works through `ssh -L`. */
export function assertOwnHost({ host = '' }: IncomingHttpHeaders): void {
  if (/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host)) return;
  throw new KtrdrError('forbidden', 'The dashboard does not answer to that host name', { hint });
}

/** The token comes in a header of the page's own making. A cookie would also go to every sandbox's port. */
export function assertAuthorised(
  { host, origin, authorization = '' }: IncomingHttpHeaders,
  token: string,
): void {
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new KtrdrError('forbidden', 'Only the dashboard itself may call its API', { hint });
  }
  if (!timingSafeEqual(digest(authorization), digest(`Bearer ${token}`))) {
    throw new KtrdrError('unauthorised', 'The token is missing, or is from an earlier dashboard', { hint });
  }
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
