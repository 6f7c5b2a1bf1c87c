// The public package registries that a command downloads from.

const NPM = 'registry.npmjs.org';

const INSTALLERS: [command: RegExp, hosts: string[]][] = [
  [/\b(p?npm|bun) (--?\S+ )*(i|ci|install|add)\b|\b(npx|bunx|corepack) /, [NPM]],
  // Alone, `yarn` installs.
  [/\byarn(?= install\b| add\b| --| ?([;&|]|$))/m, [NPM, 'registry.yarnpkg.com', 'repo.yarnpkg.com']],
  [
    /\b(pip3?|poetry|pipenv|pdm) (--?\S+ )*(install|sync)\b|\buv (sync|run)\b|\buvx /,
    ['pypi.org', 'files.pythonhosted.org'],
  ],
  [/\b(bundle|gem) install\b/, ['rubygems.org', 'index.rubygems.org']],
  [/\bcomposer (install|update)\b/, ['repo.packagist.org']],
  [/\bgo (run|build|mod|get|install)\b/, ['proxy.golang.org', 'sum.golang.org']],
  [/\bcargo (run|build|watch|install|fetch)\b/, ['index.crates.io', 'static.crates.io']],
  [/\bmix (deps\.get|setup)\b/, ['repo.hex.pm', 'builds.hex.pm']],
  [/\bdotnet (restore|run|watch|build)\b/, ['api.nuget.org']],
  [/\bapk (--?\S+ )*add\b/, ['dl-cdn.alpinelinux.org']],
  [
    /\bapt(-get)? (--?\S+ )*install\b/,
    ['deb.debian.org:80', 'archive.ubuntu.com:80', 'security.ubuntu.com:80', 'ports.ubuntu.com:80'],
  ],
];

/** The hosts, as entries of `agent.allow`, that the installers in a shell script or a Dockerfile's `CMD` need. */
export function registriesFor(script: string): string[] {
  const words = script.replace(/^[ \t]*#.*/gm, '').replace(/["',[\] \t]+/g, ' ');
  return [...new Set(INSTALLERS.flatMap(([command, hosts]) => (command.test(words) ? hosts : [])))];
}
