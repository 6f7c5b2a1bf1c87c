// The least that a Node program can do to list containers: node one-request.cjs SOCKET
require('node:http').get({ socketPath: process.argv[2], path: '/containers/json?all=true' }, (response) => {
  let body = '';
  response.on('data', (chunk) => (body += chunk)).on('end', () => console.log(JSON.parse(body).length));
});
