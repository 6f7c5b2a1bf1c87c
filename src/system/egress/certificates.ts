import { readFileSync } from 'node:fs';
import tls, { type SecureContext } from 'node:tls';
import { unlessMissing } from '../files.ts';

interface Trusted {
  /** The authorities that this machine trusts besides Node's own, in PEM format. */
  added: string[];
  /** Trusts those and Node's own. */
  context: SecureContext;
}

// Debian and Alpine, Fedora, SUSE, macOS.
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
// Only these are taken from a file, as it may hold a private key too.
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----/g;

/** Parsing a few hundred certificates takes about 100 ms. */
const cache = new WeakMap<NodeJS.ProcessEnv, Trusted>();

/** Node alone ignores the system's store, which is where a company installs the authority of its proxy. */
export function trustedCertificates(env: NodeJS.ProcessEnv): Trusted {
  const trusted = cache.get(env) ?? load(env);
  cache.set(env, trusted);
  return trusted;
}

function load(env: NodeJS.ProcessEnv): Trusted {
  const files = [...SYSTEM_BUNDLES, env.SSL_CERT_FILE, env.NODE_EXTRA_CA_CERTS];
  const bundles = files.map((file) => (file && unlessMissing(() => readFileSync(file, 'utf8'))) || '');
  // Node 22.15 added this, which also reads the macOS keychain.
  const system =
    (tls as { getCACertificates?(type: 'system'): string[] }).getCACertificates?.('system') ?? [];
  const added = [...new Set([...bundles, ...system].join('\n').match(CERTIFICATE))];
  return { added, context: tls.createSecureContext({ ca: [...tls.rootCertificates, ...added] }) };
}

/** Whether a connection failed because the server's certificate isn't valid or isn't trusted. */
export function isCertificateError(error: unknown): boolean {
  const code = error instanceof Error && 'code' in error ? String(error.code) : '';
  return /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$|^HOSTNAME_MISMATCH$/.test(code);
}
