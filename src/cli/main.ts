#!/usr/bin/env node
import { runProgram } from './program.ts';

// A reader such as `head` may close the pipe early. The work goes on, with no one listening.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

void runProgram(process.argv.slice(2));
