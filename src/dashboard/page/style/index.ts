import base from './base.css?raw';
import layout from './layout.css?raw';
import logs from './logs.css?raw';
import run from './run.css?raw';
import sandbox from './sandbox.css?raw';

export const style = [base, layout, sandbox, run, logs].join('\n');
