import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Folder } from './folder.ts';

/** Serves on loopback until the test ends, and returns the port. */
export async function listen(server: Server, address = '127.0.0.1'): Promise<number> {
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** A key and a certificate for `name`, 127.0.0.1 and 127.0.0.2. `path` is the certificate's file. */
export async function selfSigned(folder: Folder, name: string) {
  await folder.sh(
    `openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=${name} -addext subjectAltName=DNS:${name},IP:127.0.0.1,IP:127.0.0.2`,
  );
  return { key: folder.read('key.pem'), cert: folder.read('cert.pem'), path: join(folder.path, 'cert.pem') };
}
