// Whole-process timings on a real engine, each beside its baseline. `npm run bench -- up views` runs only those.
import { cpus, totalmem } from 'node:os';
import { exec } from './exec.js';
import { Lab } from './lab.js';
import { create, destroy, largeRepository } from './lifecycle.js';
import { largeInputs, memory } from './memory.js';
import { checkpoints, orchestrator, parallel } from './orchestrator.js';
import { remote } from './remote.js';
import { scale } from './scale.js';
import { snapshot } from './snapshot.js';
import { up } from './up.js';
import { views } from './views.js';

const BENCHMARKS = {
  up,
  views,
  exec,
  remote,
  create,
  files: largeRepository,
  destroy,
  scale,
  snapshot,
  orchestrator,
  parallel,
  checkpoints,
  memory,
  large: largeInputs,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = chosen.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(1);
}

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log('| Work | ktrdr | Baseline | Ratio | Goal | Met |\n|---|---|---|---|---|---|');
for (const name of chosen) {
  const lab = new Lab();
  try {
    for (const { work, ours, baseline = '', result = '', goal = '', met } of await BENCHMARKS[name](lab)) {
      const verdict = met ? 'yes' : '**no**';
      console.log(`| ${[work, ours, baseline, result, goal, goal && verdict].join(' | ')} |`);
    }
  } finally {
    await lab.clear();
  }
}
