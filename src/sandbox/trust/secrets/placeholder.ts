// An app often checks a key's form when it starts: its prefix, its length, that it decodes. So a placeholder keeps those.
import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomInt,
} from 'node:crypto';

/** What says which kind of key it is, and not which key: `sk_live_`, `base64:`, a JWT's header and claims. */
const PREFIX =
  /^(eyJ[\w-]+\.[\w-]+\.|(AC|SK)(?=[\da-f]{32}$)|(sk|rk|pk)[-_]((live|test|proj|ant|or|v1|api\d\d|oat\d\d)[-_])*|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|npm_|hf_|re_|key-|SG\.|AKIA|ASIA|AIza|GOCSPX-|base64:|Bearer |Basic |\$2[aby]\$\d\d\$)/;
const MARK = 'placeholder';
const [DIGITS, LETTERS] = ['0123456789', 'abcdefghijklmnopqrstuvwxyz'];

/** Random text with the form of `secret`. */
export function placeholderFor(secret: string): string {
  if (secret.startsWith('-----BEGIN ')) return keyLike(secret);
  const prefix = PREFIX.exec(secret)?.[0] ?? '';
  const body = secret.slice(prefix.length);
  const isHex = /^[\da-f-]+$/i.test(body);
  const random = scramble(body, isHex);
  const marked = !isHex && /^[\w+/-]{20}/.test(body) ? MARK + random.slice(MARK.length) : random;
  // Strict decoders want the unused bits before base64's padding to be zero.
  return prefix + marked.replace(/[\w+/](?==+$)/, 'A');
}

/** Punctuation and escapes stay, so the text needs the same quoting as before. */
function scramble(text: string, isHex = false): string {
  return text.replace(/\\.|%[\dA-F]{2}|[^ -/:-@[-`{-~\s]/g, (char) => {
    if (char.length > 1) return char;
    const choices = /\d/.test(char) ? DIGITS : LETTERS.slice(0, isHex ? 6 : undefined);
    const chosen = choices.charAt(randomInt(choices.length));
    return /[A-Z]/.test(char) ? chosen.toUpperCase() : chosen;
  });
}

/** A new private key of the same kind, with the same line ends, which may be escaped. */
function keyLike(pem: string): string {
  const lineEnd = lineEndOf(pem);
  try {
    const type = pem.includes('BEGIN RSA') ? 'pkcs1' : pem.includes('BEGIN EC') ? 'sec1' : 'pkcs8';
    const key = newKeyLike(createPrivateKey(pem.replaceAll(lineEnd, '\n')));
    return String(key.export({ type, format: 'pem' }))
      .trimEnd()
      .replaceAll('\n', lineEnd);
  } catch {
    // Node can't read an encrypted key, or OpenSSH's format.
    return pem.replace(/(?<=^-----BEGIN [A-Z ]+-----)[^]*?(?=-----END|$)/, (body) => scramble(body));
  }
}

/** The public half of a private key, with the same line ends. Undefined for any other secret. */
export function publicKeyOf(secret: string): string | undefined {
  if (!secret.startsWith('-----BEGIN ')) return undefined;
  const lineEnd = lineEndOf(secret);
  try {
    const key = createPublicKey(secret.replaceAll(lineEnd, '\n'));
    return String(key.export({ type: 'spki', format: 'pem' }))
      .trimEnd()
      .replaceAll('\n', lineEnd);
  } catch {
    return undefined;
  }
}

function lineEndOf(pem: string): string {
  return /\\+n|\r?\n/.exec(pem)?.[0] ?? '\n';
}

function newKeyLike({ asymmetricKeyType: type, asymmetricKeyDetails: details }: KeyObject): KeyObject {
  if (type === 'rsa') return generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
  if (type === 'ec')
    return generateKeyPairSync('ec', { namedCurve: details?.namedCurve ?? 'P-256' }).privateKey;
  return generateKeyPairSync('ed25519').privateKey;
}
