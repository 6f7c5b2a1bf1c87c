// The files in the agent's home, which is new at each start.
import { rootCertificates } from 'node:tls';
import { trustedCertificates } from '../../system/egress/certificates.ts';
import type { Configuration } from '../kinds/kind.ts';
import { INSIDE } from './mounts.ts';

/** prepare.sh adds the image's own certificates to it. */
const BUNDLE = '.ca-certificates.pem';
const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
];

/** The input of write-home.cjs. */
export function homeFiles(...parts: Configuration[]): string {
  const files = parts.flatMap((part) => Object.entries(part.files ?? {}));
  const asText = (content: string | object) =>
    typeof content === 'string' ? content : JSON.stringify(content);
  return JSON.stringify(Object.fromEntries(files.map(([path, content]) => [path, asText(content)])));
}

/** TLS to an allowed host ends in the container, so its programs must trust what the user's do, such as a company's proxy. */
export function trustingHost(hostEnv: NodeJS.ProcessEnv): Configuration {
  return {
    env: Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, `${INSIDE.home}/${BUNDLE}`])),
    files: { [BUNDLE]: [...rootCertificates, ...trustedCertificates(hostEnv).added, ''].join('\n') },
  };
}
