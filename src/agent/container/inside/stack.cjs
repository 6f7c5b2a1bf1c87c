#!/usr/bin/env node
// The `stack` command. ktrdr does the work, outside the container.
const args = process.argv.slice(2);
const url = `${process.env.KTRDR_STACK_URL}/?${new URLSearchParams(args.map((word) => ['arg', word]))}`;
const hasInput = args[0] === 'exec' && !process.stdin.isTTY;

const request = require('node:http').request(url, { method: 'POST' }, (response) => {
  const output = response.statusCode === 200 ? process.stdout : process.stderr;
  response.pipe(output).on('error', () => process.exit(1));
  // The status comes last, as the output is shown while the command runs.
  response.on('end', () => output.write('', () => process.exit(Number(response.trailers.status ?? 1))));
});
request.flushHeaders();
if (hasInput) process.stdin.pipe(request);
else request.end();
