import { expect, test } from 'vitest';
import { findAddresses, portText, purposeOf } from '../../../src/sandbox/overlay/addresses.ts';

/** The text with every port that was found in brackets. */
function marked(text: string): string {
  return findAddresses(text).reduceRight(
    (rest, address) =>
      `${rest.slice(0, address.start)}<${portText(address, address.port)}>${rest.slice(address.end)}`,
    text,
  );
}

test.each([
  '["http://localhost:<3000>","http://127.0.0.1:<3000>"]',
  'jdbc:postgresql://localhost:<5432>/app',
  'http://app.localhost:<3000> [::1]:<3000> LOCALHOST:<1>',
  'http://localhost<:80>',
  'https://app.localhost<:443>/a',
  'postgresql+asyncpg://app:p%40ss@localhost<:5432>/app',
  'redis://:secret@127.0.0.1<:6379>',
  'http://localhost<:80>,http://localhost:<3000>',
  'Host=localhost;Port=<5432>;Database=app',
  'port=<5432> dbname=app host=localhost',
  'mysql:host=127.0.0.1;port=<3306>',
  'Server=localhost,<1433>;Database=app',
  'Data Source=tcp:127.0.0.1,<1433>',
  'https://id.example.com/auth?redirect_uri=http%3A%2F%2Flocalhost%3A<3000>%2Fback',
  'next=http%3A%2F%2Flocalhost<%3A80>%2Fback',
  'postgres://app@0.0.0.0:<5432>/app',
  'http://demo.127.0.0.1.nip.io:<3000> http://a-127-0-0-1.sslip.io:<3000> http://app.lvh.me:<3000>',
  'http://172.17.0.1:<9000> host.docker.internal:<9000>',
  '${DB_HOST:-localhost}:<5432> ${URL:-localhost:<80>}',
  'DB_PORT=<5432>\nOTHER=1\nDB_HOST=localhost\nPGHOST="127.0.0.1"\nexport PGPORT="<5432>"\n',
  'DB_HOST=db\n# DB_HOST=localhost\nDB_PORT=5432\nREDIS_HOST=localhost\nMAIL_PORT=25\n',
  'test:\n  host: localhost\n  port: <5432>\nproduction:\n  port: 5432\n  host: db\n',
  '{"host": "localhost", "port": <6379>}',
  'psql -h localhost -p <5432>; psql --host db --port 5432',
  'notlocalhost:80 localhost.example.com:80 my-localhost:80 10.127.0.0.1:80 localhost:800000 localhost,80',
  'http://localhost:${PORT} http://localhost$PORT postgres://localhost:secret@db/app file://localhost/a',
  'postgres://db:5432 http://example.com localhost',
])('%s', (expected) => {
  expect(marked(expected.replace(/<(:|%3A)\d+>/g, '').replace(/[<>]/g, ''))).toBe(expected);
});

test.each([
  ['KAFKA_ADVERTISED_LISTENERS=INTERNAL://kafka:29092,OUTSIDE://', 'public'],
  ['KAFKA_LISTENERS=EXTERNAL://', 'listen'],
  ['etcd --advertise-client-urls http://a:1 --listen-client-urls http://', 'listen'],
  ['NEXTAUTH_URL=http://', 'public'],
  ['NEXTAUTH_URL_INTERNAL=http://', 'internal'],
  ['rs.initiate({ _id: "rs0", members: [{ _id: 0, host: "', 'public'],
  ['DATABASE_URL=postgres://public:bind@', undefined],
])('the purpose of %s is %s', (lead, purpose) => {
  expect(purposeOf({ lead })).toBe(purpose);
});
