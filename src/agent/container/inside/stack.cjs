#!/usr/bin/env node
// The `stack` command. ktrdr does the work, outside the container.
const url = `${process.env.KTRDR_STACK_URL}/?${new URLSearchParams(process.argv.slice(2).map((word) => ['arg', word]))}`;

require('node:http')
  .request(url, { method: 'POST' }, (response) => {
    const failed = response.statusCode !== 200;
    process.exitCode = failed ? 1 : 0;
    response.pipe(failed ? process.stderr : process.stdout).on('error', () => {});
  })
  .end();
