// One browser, one dashboard and two sandboxes. Each test continues from where the last one ended.

import { readFileSync } from 'node:fs';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ENGINE, PASSING_HEALTH } from '../../support/engine.ts';
import {
  basePort,
  eventually,
  httpText,
  idleService,
  NODE,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';
import { launchChromium, newPage, shows } from '../../unit/dashboard/browser.ts';
import { type Served, serve } from '../../unit/dashboard/serve.ts';

const MARKUP = '<img/src=x/onerror=alert(1)>';

const world = sharedWorld();
const complaints: string[] = [];
const origins = new Set<string>();
let browser: Browser;
let page: Page;
let dashboard: Served;
let one: SandboxFolder;
let two: SandboxFolder;

const card = (name: string) => page.getByRole('article', { name: `Sandbox ${name}` });
const press = (name: string) => page.getByRole('button', { name, exact: true }).press('Enter');
const hostOf = ({ id }: SandboxFolder) => `web.${id}.localhost:${dashboard.port}`;
const say = (text: string) => httpText(one.url('web', `/say?text=${encodeURIComponent(text)}`));

beforeAll(async () => {
  browser = await launchChromium();
  const port = `\${WEB_PORT:-${basePort()}}`;
  const web = webService(port, {
    image: NODE,
    command: ['node', '/www/app.cjs'],
    environment: { PUBLISHED: port },
  });
  const idle = idleService({
    command: ['sh', '-c', 'echo resting; sleep 86400'],
    healthcheck: { test: 'true', interval: '1s' },
  });
  const project = await world.project({
    'compose.yaml': { services: { web, idle } },
    'ktrdr.yaml': { ready: [{ service: 'web', http: '/' }] },
    'app.cjs': readFileSync(new URL('app.cjs', import.meta.url), 'utf8'),
  });
  one = await project.createSandbox('one', '--up', '--branch', MARKUP);
  two = await project.createSandbox('two');
  dashboard = await serve(world);
  page = await newPage(browser);
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('request', (request) => origins.add(new URL(request.url()).origin));
  await page.goto(dashboard.url);
});
afterAll(() => browser?.close());

test('a sandbox shows its branch as text, its services, their health, memory and links', async () => {
  await shows(card('one'), MARKUP);
  const memory = ENGINE.hasCgroups ? '[\\d.]+ MiB\\s+' : '';
  await shows(card('one'), new RegExp(`idle\\s+${PASSING_HEALTH}\\s+${memory}web`));
  await shows(card('one'), new RegExp(`web\\s+running\\s+${memory}web[^]*localhost:${one.port('web')}`));
  expect(await card('one').getByRole('link').first().getAttribute('href')).toBe(`http://${hostOf(one)}/`);
  await shows(card('two'), 'stopped');
});

test('the token leaves the address bar, is in no cookie, and outlasts a reload', async () => {
  expect(page.url()).not.toContain(dashboard.token);
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await shows(card('one'), 'running');
});

test('logs are live, stay text, can be narrowed, and return the focus', async () => {
  await press('Logs of one');
  const log = page.getByRole('log');
  await shows(log, /idle-1\s+resting/);
  await say(`\x1b[31m${MARKUP}\x1b[0m é`);
  await shows(log, `${MARKUP} é`);
  expect(await log.locator('img').count()).toBe(0);

  await page.getByLabel('Service').selectOption('web');
  await shows(log, /^web-1\s+listening\s+web-1\s+<img\S+ é$/);
  await page.getByLabel('Filter').fill('LISTEN');
  await shows(log, /^web-1\s+listening$/);
  await page.getByLabel('Filter').fill('');

  await say(`${'filler\n'.repeat(100)}filled`);
  await shows(log, 'filled');
  await log.press('Home');
  await eventually(async () => expect(await log.evaluate((node) => node.scrollTop)).toBe(0));
  await say('latest');
  await press('Follow');
  await shows(log, /latest$/);

  await page.keyboard.press('Escape');
  await log.waitFor({ state: 'detached' });
  await eventually(async () =>
    expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Logs of one'),
  );
});

test('a stopped service is explained, and Up starts it, with its logs following', async () => {
  expect(await dashboard.call('/', { headers: { host: hostOf(two) } })).toMatchObject({
    status: 502,
    body: expect.stringContaining(`ktrdr sandbox up --sandbox ${two.id}`),
  });
  await press('Logs of two');
  await press('Up two');
  await shows(page.getByRole('log'), 'listening');
  await shows(card('two'), /^two\s+running/);
  expect(await httpText(two.url('web'))).toContain('nobody');
  await page.keyboard.press('Escape');
});

test('through the proxy, each sandbox keeps its own log-in', async () => {
  const tab = await page.context().newPage();
  const visit = async (url: string) => (await tab.goto(`http://${url}`))?.text();
  expect(await visit(`${hostOf(one)}/login?user=first`)).toBe(`${hostOf(one)} user=first`);
  expect(await visit(`${hostOf(two)}/login?user=second`)).toBe(`${hostOf(two)} user=second`);
  expect(await visit(hostOf(one))).toBe(`${hostOf(one)} user=first`);
  await tab.close();
});

test("bodies and WebSockets pass, and a sandbox's page can't drive the dashboard, even with the token", async () => {
  const body = 'x'.repeat(2_000_000);
  const echoed = await dashboard.call('/echo', { method: 'POST', headers: { host: hostOf(one) }, body });
  expect(echoed.body.length).toBe(body.length);

  const tab = await page.context().newPage();
  await tab.goto(`http://${hostOf(one)}`);
  const echo = `new Promise((resolve) => {
    const socket = new WebSocket('ws://' + location.host);
    Object.assign(socket, { onopen: () => socket.send('ping'), onmessage: ({ data }) => resolve(data), onerror: resolve });
  })`;
  expect(await tab.evaluate(echo)).toBe('ping');

  const init = JSON.stringify({ method: 'POST', headers: { authorization: `Bearer ${dashboard.token}` } });
  const down = `fetch('http://127.0.0.1:${dashboard.port}/api/sandboxes/${one.id}/down', ${init})`;
  expect(await tab.evaluate(`${down}.then(() => 'sent', () => 'refused')`)).toBe('refused');
  expect(await tab.evaluate('localStorage.length')).toBe(0);
  // Leave the tab open, so that the last test closes the dashboard while a WebSocket is open.
  await page.bringToFront();
});

test('a failed Up shows why until it is dismissed, and Down removes the containers', async () => {
  await press('Logs of two');
  await shows(page.getByRole('log'), 'listening');
  await press('Down two');
  await shows(card('two'), /^two\s+stopped/);
  expect(await two.container('web')).toBe('');
  await shows(page.getByRole('complementary'), /There is no container now[^]*listening/);
  await page.keyboard.press('Escape');

  two.write({ 'app.cjs': 'console.log("no database"); process.exit(3)' });
  await press('Up two');
  await shows(card('two').getByRole('alert'), 'no database');
  await shows(card('two'), 'exited (3)');
  await press('Dismiss');
  await card('two').getByRole('alert').waitFor({ state: 'detached' });
});

test('Down cancels an Up that would never end', async () => {
  two.write({ 'app.cjs': 'setInterval(() => {}, 1000)' });
  await press('Up two');
  await shows(card('two'), /^two\s+starting[^]*web\s+running/);
  await press('Down two');
  await shows(card('two'), /^two\s+stopped/);
  expect(await card('two').getByRole('alert').count()).toBe(0);
});

test('it fits a phone, follows the colour scheme, and asks nothing of the network', async () => {
  await page.setViewportSize({ width: 340, height: 700 });
  expect(await page.locator('.page').evaluate((node) => node.scrollWidth)).toBeLessThanOrEqual(340);
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
  expect([...origins]).toEqual([new URL(dashboard.url).origin]);
  expect(complaints).toEqual([]);
});

test('without the token the page says what to do, as it does once the dashboard has closed', async () => {
  const stranger = await newPage(browser);
  await stranger.goto(new URL(dashboard.url).origin);
  await shows(stranger.getByRole('alert'), "Open the URL that 'ktrdr dashboard' printed");
  expect(await stranger.getByRole('article').count()).toBe(0);

  await press('Logs of one');
  await shows(page.getByRole('log'), 'listening');
  expect((await dashboard.process.kill('SIGINT')).status).toBe(0);
  await shows(page.getByRole('alert').first(), 'The dashboard is not answering');
  expect(await httpText(one.url('web'))).toContain('nobody');
});
