// Loaded into the CLI with --require. It counts steps, and signals the CLI right after the one that INTERRUPT names.
// A step is the start of a program, a request to the engine, a rename (every file is written by one), or a deletion.
const childProcess = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const { syncBuiltinESMExports } = require('node:module');

const { at, signal, matching, log } = JSON.parse(process.env.INTERRUPT);
delete process.env.NODE_OPTIONS;
let count = 0;

function step(description, isStart) {
  if (!new RegExp(matching).test(description) || ++count !== at) return;
  fs.writeFileSync(log, description);
  // kill -9 hits only the CLI, and its children keep running. Ctrl-C reaches the whole group.
  const send = () => process.kill(signal === 'SIGKILL' ? process.pid : -process.pid, signal);
  if (isStart) queueMicrotask(send);
  else send();
}

function observe(owner, name, describe) {
  const original = owner[name];
  owner[name] = (...args) => {
    const result = original(...args);
    step(describe(...args), owner === childProcess);
    return result;
  };
}

observe(childProcess, 'spawn', (program, args) => `run ${program} ${args.join(' ')}`);
observe(fs, 'renameSync', (_, to) => `${to.includes('/locks/') ? 'lock' : 'write'} ${to}`);
observe(fs, 'rmSync', (path) => `${path.includes('/locks/') ? 'unlock' : 'delete'} ${path}`);
const { request } = http;
http.request = (...args) => {
  const outgoing = request(...args);
  return outgoing.once('finish', () => step(`request ${outgoing.method} ${outgoing.path}`));
};
syncBuiltinESMExports();
