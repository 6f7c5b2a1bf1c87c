// Just enough of PostgreSQL's wire protocol for the shop to run with nothing installed.
// A real application would use the `pg` package.
import { connect } from 'node:net';

const { hostname, port, username, password, pathname } = new URL(process.env.DATABASE_URL);
const PROTOCOL_3 = 0x30000;
const WANTS_PASSWORD = 3;
// The type OIDs of bigint, smallint, integer, real, double precision and numeric.
const NUMBER_TYPES = [20, 21, 23, 700, 701, 1700];

/** Runs one statement on a new connection, and returns its rows. `$1`, `$2`… are placeholders for the values. */
export async function query(sql, values = []) {
  const socket = connect({ host: hostname, port: port || 5432, noDelay: true });
  const send = (...messages) => socket.write(Buffer.concat(messages));
  send(message('', int32(PROTOCOL_3), ...['user', username, 'database', pathname.slice(1), ''].map(text)));

  let columns = [];
  let rows;
  for await (const [type, body] of receive(socket)) {
    if (type === 'E') throw new Error(/\0M([^\0]*)/.exec(body.toString())[1]);
    if (type === 'R' && body.readInt32BE() === WANTS_PASSWORD) send(message('p', text(password)));
    if (type === 'T') columns = readColumns(body);
    if (type === 'D') rows.push(readRow(body, columns));
    // The server sends ReadyForQuery once after the login, and again after the statement.
    if (type !== 'Z') continue;
    if (rows) return rows;
    rows = [];
    send(...statement(sql, values));
  }
  throw new Error('the database closed the connection');
}

/** Parse, Bind, Describe, Execute and Sync. */
function statement(sql, values) {
  const parameters = values.flatMap((value) => {
    const bytes = Buffer.from(String(value));
    return value === null || value === undefined ? [int32(-1)] : [int32(bytes.length), bytes];
  });
  return [
    message('P', text(''), text(sql), int16(0)),
    message('B', text(''), text(''), int16(0), int16(values.length), ...parameters, int16(0)),
    message('D', text('P')),
    message('E', text(''), int32(0)),
    message('S'),
  ];
}

async function* receive(socket) {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 5 && unread.length > unread.readInt32BE(1)) {
      const end = 1 + unread.readInt32BE(1);
      yield [unread.toString('ascii', 0, 1), unread.subarray(5, end)];
      unread = unread.subarray(end);
    }
  }
}

function readColumns(body) {
  const columns = [];
  for (let at = 2; at < body.length; ) {
    const end = body.indexOf(0, at);
    columns.push({
      name: body.toString('utf8', at, end),
      isNumber: NUMBER_TYPES.includes(body.readInt32BE(end + 7)),
    });
    at = end + 19;
  }
  return columns;
}

function readRow(body, columns) {
  const row = {};
  let at = 2;
  for (const { name, isNumber } of columns) {
    const length = body.readInt32BE(at);
    const value = body.toString('utf8', at + 4, at + 4 + length);
    row[name] = length < 0 ? null : isNumber ? Number(value) : value;
    at += 4 + Math.max(length, 0);
  }
  return row;
}

function message(type, ...parts) {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from(type), int32(body.length + 4), body]);
}

function text(value) {
  return Buffer.from(`${value}\0`);
}

function int16(value) {
  return Buffer.from([value >> 8, value]);
}

function int32(value) {
  return Buffer.from([value >> 24, value >> 16, value >> 8, value]);
}
