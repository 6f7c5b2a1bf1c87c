import type { IncomingMessage, ServerResponse } from 'node:http';
import { noSuchPage, send } from './http.ts';
// oxlint-disable-next-line import/default -- the bundler makes that export.
import script from './page/app.tsx?browser';
import icon from './page/icon.svg?raw';
import html from './page/index.html?raw';
import base from './page/style/base.css?raw';
import diff from './page/style/diff.css?raw';
import layout from './page/style/layout.css?raw';
import logs from './page/style/logs.css?raw';
import run from './page/style/run.css?raw';
import runPage from './page/style/run-page.css?raw';
import sandbox from './page/style/sandbox.css?raw';

const ASSETS = new Map<string, [type: string, body: string]>([
  ['/', ['text/html', html]],
  ['/page.js', ['text/javascript', script]],
  ['/page.css', ['text/css', [base, layout, sandbox, run, runPage, diff, logs].join('\n')]],
  ['/icon.svg', ['image/svg+xml', icon]],
]);

/** Serves the page's static files. They contain no user data, so they need no token. */
export function sendAsset({ url = '' }: IncomingMessage, response: ServerResponse): void {
  const path = url.replace(/\?.*/, '');
  // The page reads a run's URL itself.
  const asset = ASSETS.get(path.startsWith('/runs/') ? '/' : path);
  if (!asset) throw noSuchPage();
  send(response, 200, ...asset);
}
