import type { IncomingMessage, ServerResponse } from 'node:http';
import { noSuchPage, send } from './http.ts';
import icon from './page/icon.svg?raw';
import html from './page/index.html?raw';
// oxlint-disable-next-line import/default -- the bundler makes that export.
import script from './page/main.tsx?browser';
import { style } from './page/style/index.ts';

const ASSETS = new Map<string, [type: string, body: string]>([
  ['/', ['text/html', html]],
  ['/page.js', ['text/javascript', script]],
  ['/page.css', ['text/css', style]],
  ['/icon.svg', ['image/svg+xml', icon]],
]);

/** These hold no data, so they need no token. */
export function sendAsset({ url = '' }: IncomingMessage, response: ServerResponse): void {
  const asset = ASSETS.get(url.replace(/\?.*/, ''));
  if (!asset) throw noSuchPage();
  send(response, 200, ...asset);
}
