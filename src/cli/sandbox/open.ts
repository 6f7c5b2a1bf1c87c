import { serviceUrl } from '../../sandbox/stack/services.ts';
import { openInBrowser } from '../browser.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, service: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const url = serviceUrl(sandbox, service);
  terminal.result({ service: service ?? sandbox.mainService, url }, () => [url]);
  if (!terminal.json) openInBrowser(url, terminal);
}
