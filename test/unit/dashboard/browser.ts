import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { expect } from 'vitest';
import { eventually } from '../../support/index.ts';

const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

export function launchChromium(): Promise<Browser> {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const executablePath = folders.map((folder) => join(folder, 'chromium')).find((path) => existsSync(path));
  if (!executablePath)
    throw new Error("These tests need chromium on PATH. On Debian: 'apt-get install chromium'.");
  return chromium.launch({ executablePath, args: FLAGS });
}

export async function newPage(browser: Browser): Promise<Page> {
  const page = await (await browser.newContext()).newPage();
  page.setDefaultTimeout(60_000);
  return page;
}

export function shows(locator: Locator, expected: string | RegExp): Promise<void> {
  return eventually(async () => expect(await locator.innerText()).toMatch(expected), 90_000);
}
