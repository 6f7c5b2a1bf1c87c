// Telling secrets from settings. A secret has a telling name, a provider's prefix, a place in a URL, or looks random.

const SECRET_WORD =
  /(secret|token|password|passwd|passphrase|credential|apikey|accesskey|privatekey|secretkey)s?$|^(keys?|pass|pwd?|salt|pepper|pat|dsn)$/;
/** These say so only at the end of a name: `BASIC_AUTH`, but not `AUTH_FLOW`. */
const SECRET_LAST_WORD = /^(auth|authorization|bearer|cookie)$/;
/** A name that ends like this describes a secret, and doesn't hold one: `TOKEN_TTL`, `KEY_FILE`. */
const DESCRIPTIVE_WORD =
  /^(id|ur[li]|endpoint|host|port|domain|origin|path|file|dir|sock|name|user|username|email|header|prefix|type|mode|method|provider|driver|backend|strategy|alg|algorithm|issuer|audience|scopes?|realm|region|bucket|arn|ttl|expiry|expires|expiration|in|lifetime|timeout|age|seconds|minutes|hours|days|length|size|limit|rounds|enabled|required|secure|samesite|version|tag|image|sha|commit|digest|checksum)$/;
const PUBLIC_WORD = /^(public|publishable|pub)$/;
/** A switch, a number or a duration, a file's path, or a reference that is filled in later. */
const PLAIN_VALUES = [
  /^(true|false|yes|no|on|off|null|none|)$/i,
  /^[\d.]{1,7}[smhd]?$/,
  /^(\.{0,2}|~)(\/[a-z_.-][a-z\d_.-]*)+\/?$|\.(json|ya?ml|pem|key|crt|p8|p12|txt)$/,
  /^(\$[A-Z_]+$|<%|\{\{)/,
];

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^]*?(-----END [A-Z ]+-----|$)/g;
const PROVIDER_TOKEN =
  /(?<![\w-])((sk|rk)[-_]|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|SG\.|AKIA|ASIA|AIza|eyJ)[\w.-]{16,}/g;
const URL_USER = /:\/\/([^\s/:@]*)(?::([^\s/]*))?@/g;
const PARAMETER = /(?:^|[?&;\s{,])["']?([\w-]+)\\?["']?(?:=|:\s*\\?")([^\s&;"\\]+)/g;
const LONG_WORD = /[\w+/-]{20,}/g;
const REFERENCE = /\$\{[^}]*\}/;

/** The parts of a setting's value that are secret. `guess` also takes those that only look random. */
export function secretsIn(name: string, value: string, guess = true): string[] {
  if (value.includes('-----BEGIN ')) {
    const keys = value.match(PRIVATE_KEY) ?? [];
    return [
      ...keys,
      ...secretsIn('', value.replace(/-----BEGIN [^]*?(-----END [A-Z ]+-----|$)/g, ''), false),
    ];
  }
  const isUrl = /^[\w+:-]+:\/\//.test(value);
  const isStructured = isUrl || /^\{\s*\\?"/.test(value);
  if (!isStructured && isSecretName(name)) {
    if (isPlain(value)) return [];
    // `${OTHER}` is filled in later, and a default in it is a secret like any other.
    if (!REFERENCE.test(value)) return [value];
    return value.replace(/\$\{\w+(:?[-+?])?|\}/g, ' ').match(/\S{8,}/g) ?? [];
  }
  const inUrls = [...value.matchAll(URL_USER)].map(
    ([, user = '', password]) => password ?? (user.length >= 16 ? user : ''),
  );
  const parameters = [...value.matchAll(PARAMETER)].flatMap(([, key = '', text = '']) =>
    isSecretName(key) ? text : [],
  );
  // A webhook's secret is in its path.
  const words = isUrl
    ? (value.replace(/^.*?\/\/[^/]*/, '').match(/[\w-]{20,}/g) ?? [])
    : (value.match(LONG_WORD) ?? []);
  const mayGuess = guess && (isUrl || !(isDescriptive(name) || value.startsWith('/')));
  const found = [
    ...inUrls,
    ...parameters,
    ...(value.match(PROVIDER_TOKEN) ?? []),
    ...(mayGuess ? words.filter(looksRandom) : []),
  ];
  const parts = [...new Set(found)].filter((part) => !isPlain(part) && !REFERENCE.test(part));
  return parts.filter((part) => !parts.some((other) => other !== part && other.includes(part)));
}

function isPlain(value: string): boolean {
  return PLAIN_VALUES.some((pattern) => pattern.test(value));
}

function isSecretName(name: string): boolean {
  if (/^(OLD)?PWD$/.test(name) || isDescriptive(name)) return false;
  const words = wordsOf(name);
  return words.some((word) => SECRET_WORD.test(word)) || SECRET_LAST_WORD.test(words.at(-1) ?? '');
}

function isDescriptive(name: string): boolean {
  const words = wordsOf(name);
  return DESCRIPTIVE_WORD.test(words.at(-1) ?? '') || words.some((word) => PUBLIC_WORD.test(word));
}

function wordsOf(name: string): string[] {
  return (
    name
      .replace(/([a-z])([A-Z])/g, '$1_$2')
      .toLowerCase()
      .match(/[a-z]+/g) ?? []
  );
}

/** Names such as `claude-sonnet-4-5-20250929` keep their letters and digits apart, and random text doesn't. */
function looksRandom(word: string): boolean {
  return (word.match(/[a-z](?=\d)|\d(?=[a-z])/gi)?.length ?? 0) >= 4;
}

/** Replaces each occurrence of the keys, in one pass. Where two overlap, the longer one wins. */
export function replacer(replacements: ReadonlyMap<string, string>): (text: string) => string {
  if (replacements.size === 0) return (text) => text;
  const keys = [...replacements.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(keys.map((key) => key.replace(/[^\w\s]/g, '\\$&')).join('|'), 'g');
  return (text) => text.replace(pattern, (found) => replacements.get(found) ?? found);
}
