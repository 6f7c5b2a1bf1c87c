// Runs a script, and restarts it when a file in its folder changes.
// `node --watch` loses track of a file that was replaced, as git and many editors do.
import { fork } from 'node:child_process';
import { watch } from 'node:fs';
import { dirname } from 'node:path';

const script = process.argv[2];
let child = fork(script);
let timer;

watch(dirname(script), () => {
  clearTimeout(timer);
  timer = setTimeout(restart, 30);
});

function restart() {
  console.log(`restarting ${script}`);
  child.kill('SIGKILL');
  child = fork(script);
}
