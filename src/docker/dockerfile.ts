/** An image that a Dockerfile builds on or copies from. */
export interface BaseImage {
  image: string;
  /** The build argument that holds the whole name, in `FROM ${BASE}`. */
  argument?: string;
}

/** The images that a Dockerfile names, given these build arguments. Its own stages aren't among them. */
export function baseImages(dockerfile: string, args: Record<string, string | null> = {}): BaseImage[] {
  const text = dockerfile.replace(/\\\n/g, ' ');
  const all = (pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.slice(1));
  const defaults = new Map(all(/^\s*ARG\s+(\w+)=["']?([^\s"']*)/gim).reverse() as [string, string][]);
  const stages = all(/^\s*FROM\s.*\sAS\s+(\S+)/gim).flat();
  const named = [...all(/^\s*FROM\s+(?:--\S+\s+)*(\S+)/gim), ...all(/^\s*COPY\s.*?--from=(\S+)/gim)].flat();
  const VARIABLE = /\$\{?(\w+)(?::-([^}]*))?\}?/g;

  return named
    .filter((name) => !stages.includes(name))
    .map((name) => ({
      image: name.replace(
        VARIABLE,
        (_, key: string, fallback = '') => args[key] ?? defaults.get(key) ?? String(fallback),
      ),
      argument: /^\$\{?(\w+)(?::-[^}]*)?\}?$/.exec(name)?.[1],
    }));
}
