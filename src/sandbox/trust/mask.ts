/** Returns the text to show for the value at a path of a stack's definition. */
export type Mask = (value: unknown, path: string[]) => string;

type Variables = Record<string, string | null | undefined>;

const HIDDEN = '(hidden)';
const SECRET_WORD = 'secret|token|passw|passphrase|credential|private|auth|dsn|salt|key';
const SECRET_NAME = new RegExp(`${SECRET_WORD}|(^|_)(pass|pw)(_|$)|_pwd`, 'i');
const SECRET_ARGUMENT = new RegExp(
  `((?:${SECRET_WORD}|requirepass|bearer)[\\w-]{0,30}(?:=|: | |","))(?!\\()(?:bearer |basic )?[^\\s"]+`,
  'gi',
);
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)[^\s/]+@/g;
const FREE_TEXT = new Set(['environment', 'env', 'args', 'content']);
// A shorter secret, such as a development database's password, would match ordinary words.
const SHORTEST_SECRET = 6;

/**
 * A variable's value is hidden unless it is plainly no secret. A known secret is replaced with its name wherever
 * it turns up: whoever approves must see that a service would now be given their API key.
 */
export function maskFor(sources: Variables[]): Mask {
  const names = new Map<string, string>();
  for (const [name, value] of sources.flatMap((source) => Object.entries(source))) {
    if (value && value.length >= SHORTEST_SECRET && SECRET_NAME.test(name) && !names.has(value))
      names.set(value, name);
  }
  const secrets = [...names].sort(([a], [b]) => b.length - a.length);

  return (value, path) => {
    const json = JSON.stringify(value);
    const found = secrets.filter(([secret]) => json.includes(inJson(secret)));
    const isFreeText = path.slice(-2).some((key) => FREE_TEXT.has(key)) && !isServiceSetting(path);
    if (typeof value === 'string' && (isFreeText || SECRET_NAME.test(path.at(-1) ?? ''))) {
      if (found.length > 0) return `(hidden; holds ${found.map(([, name]) => name).join(', ')})`;
      return /^(true|false|\d{0,5})$/i.test(value) && !SECRET_NAME.test(path.at(-1) ?? '') ? json : HIDDEN;
    }
    const named = found.reduce(
      (text, [secret, name]) => text.replaceAll(inJson(secret), () => `(${name})`),
      json,
    );
    return named.replace(URL_PASSWORD, `$1${HIDDEN}@`).replace(SECRET_ARGUMENT, `$1${HIDDEN}`);
  };
}

/** A service named `env` or `content` must not hide its own image or command. */
function isServiceSetting(path: string[]): boolean {
  return path[0] === 'services' && path.length === 3;
}

function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
