// npm runs this in a checkout: after `npm ci`, before `npm pack`, and in its own clone for an install from git.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

// A global install from git passes --global on to the install in the clone, so that one installs no tools here.
if (!existsSync('node_modules/.bin/rolldown')) {
  run('npm', 'ci', '--global=false', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
run(process.execPath, 'scripts/build.js');

// Instead it links the clone into the global folder. npm would unpack through that link, then delete the clone.
const installed = join(process.env.npm_config_global_prefix ?? '', 'lib', 'node_modules', 'ktrdr');
const isLinkToHere =
  lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() &&
  existsSync(installed) &&
  realpathSync(installed) === process.cwd();
if (isLinkToHere && /_cacache.tmp.git-clone/.test(process.cwd())) {
  rmSync(installed);
  mkdirSync(installed);
}
