import { portOf, urlOf } from '../../sandbox/sandbox.ts';
import { KtrdrError } from '../../system/errors.ts';
import { openInBrowser } from '../browser.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, service: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const port = portOf(sandbox, service ?? sandbox.mainService);
  if (!port) {
    const others = [
      ...new Set(sandbox.ports.filter(({ protocol }) => protocol === 'tcp').map((other) => other.service)),
    ];
    const hint =
      others.length > 0
        ? `These have one: ${others.join(', ')}.`
        : "Add 'ports' to a service, then run 'ktrdr sandbox up'.";
    throw new KtrdrError('no-port', `${service ?? 'The main service'} has no published TCP port`, { hint });
  }
  const url = urlOf(port);
  terminal.result({ service: port.service, url }, () => [url]);
  if (!terminal.json) openInBrowser(url, terminal);
}
