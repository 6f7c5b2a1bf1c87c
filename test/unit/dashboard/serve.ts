import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { eventually, type Folder, type Running } from '../../support/index.ts';

interface Call {
  method?: string;
  /** They replace the token's header, and the Host. */
  headers?: Record<string, string>;
  body?: string;
}

export interface Served {
  process: Running;
  url: string;
  port: number;
  token: string;
  /** Not `fetch`, which sets Host itself. */
  call(path: string, call?: Call): Promise<{ status?: number; headers: IncomingHttpHeaders; body: string }>;
}

/** Starts `ktrdr dashboard` on a free port. It ends with its world. */
export async function serve(folder: Folder, env?: NodeJS.ProcessEnv): Promise<Served> {
  const process = folder.spawnKtrdr(['dashboard', '--port', '0', '--json'], { env });
  const { url, port } = await eventually(() => JSON.parse(process.stdout) as { url: string; port: number });
  const token = new URL(url).hash.replace('#token=', '');
  const call: Served['call'] = async (path, { method, headers, body } = {}) => {
    const all = { authorization: `Bearer ${token}`, ...headers };
    const outgoing = request({ host: '127.0.0.1', port, path, method, headers: all, agent: false }).end(body);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  };
  return { process, url, port, token, call };
}
