import { beforeAll, describe, expect, test } from 'vitest';
import type { ComposeModel, ComposePort } from '../../../src/docker/model.ts';
import { basePort, httpText, idleService, sharedWorld, testWorld, webService } from '../../support/index.ts';
import { created, modelOf, plainModelOf, portsOf, variablesOf } from './support.ts';

describe('every way to write a port', () => {
  const world = sharedWorld();
  const [literal, fallback, inDotenv, inShell, long, v6, lan, same, db] = Array.from({ length: 9 }, () =>
    basePort(),
  ) as [number, number, number, number, number, number, number, number, number];
  const range = basePort(125);
  let made: Awaited<ReturnType<typeof created>>;
  let model: ComposeModel;
  const environment = (service: string) => model.services[service]?.environment;

  beforeAll(async () => {
    const on = (...ports: unknown[]) => idleService({ ports });
    const services = {
      literal: on(`${literal}:80`),
      fallback: idleService({
        ports: [`\${FALLBACK:-${fallback}}:80`],
        environment: { SELF: `http://localhost:\${FALLBACK:-${fallback}}/`, PRICE: '$$5' },
      }),
      dotenv: on('${IN_DOTENV}:80'),
      shell: on('${IN_SHELL:-1}:80'),
      long: on({ target: 53, published: String(long), protocol: 'udp' }),
      range: on(`${range}-${range + 2}:7000-7002`),
      addresses: on(`[::1]:${v6}:80`, `0.0.0.0:${lan}:81`),
      privileged: on('80:80'),
      random: on('9999'),
      replicas: idleService({ ports: ['80'], deploy: { replicas: 2 } }),
      same: idleService({ ports: ['${SAME}:${SAME}'], command: ['httpd', '-p', String(same)] }),
      db: on(`\${DB_PORT:-${db}}:${db}`),
      client: idleService({
        environment: {
          DB_HOST: 'db',
          DB_PORT: `\${DB_PORT:-${db}}`,
          DB_URL: `postgres://u:p@db:\${DB_PORT:-${db}}/x`,
          SITE: `http://localhost:${literal}/$$x`,
        },
        command: ['echo', `--site=http://127.0.0.1:${literal}`, '$$HOME'],
      }),
    };
    const project = await world.project({ 'compose.yaml': { services }, '.gitignore': '.env\n' });
    project.write({ '.env': `IN_DOTENV=${inDotenv}\nSAME=${same}\n` });
    const env = { IN_SHELL: String(inShell) };
    made = await created(project, 'a', { env });
    model = await modelOf(made.sandbox, { env });
  });

  test.each([
    ['literal', [`127.0.0.1:${literal + 1}:80/tcp`]],
    ['fallback', [`127.0.0.1:${fallback + 1}:80/tcp`]],
    ['dotenv', [`127.0.0.1:${inDotenv + 1}:80/tcp`]],
    ['shell', [`127.0.0.1:${inShell + 1}:80/tcp`]],
    ['long', [`127.0.0.1:${long + 1}:53/udp`]],
    ['range', [0, 1, 2].map((n) => `127.0.0.1:${range + 10 + n}:700${n}/tcp`)],
    ['addresses', [`::1:${v6 + 1}:80/tcp`, `0.0.0.0:${lan + 1}:81/tcp`]],
    ['replicas', ['127.0.0.1::80/tcp']],
  ])('%s', (service, ports) => {
    expect(portsOf(model, service)).toEqual(ports);
  });

  test('a privileged port and a random one get a fixed, unprivileged number', () => {
    const { PRIVILEGED_PORT, RANDOM_PORT } = variablesOf(made.sandbox);
    expect(portsOf(model, 'privileged')).toEqual([`127.0.0.1:${PRIVILEGED_PORT}:80/tcp`]);
    expect(portsOf(model, 'random')).toEqual([`127.0.0.1:${RANDOM_PORT}:9999/tcp`]);
    expect(Math.min(Number(PRIVILEGED_PORT), Number(RANDOM_PORT))).toBeGreaterThan(1023);
  });

  test('every port has a variable, and the other uses of one follow', () => {
    const variables = variablesOf(made.sandbox);
    expect(variables).toMatchObject({
      LITERAL_PORT: String(literal + 1),
      FALLBACK: String(fallback + 1),
      IN_DOTENV: String(inDotenv + 1),
      IN_SHELL: String(inShell + 1),
      RANGE_PORT_7001: String(range + 11),
    });
    for (const { published } of made.ports) expect(Object.values(variables)).toContain(String(published));
    expect(environment('fallback')).toEqual({ SELF: `http://localhost:${fallback + 1}/`, PRICE: '$$5' });
  });

  test("a container that isn't told of its port's variable keeps its port", () => {
    expect(portsOf(model, 'same')).toEqual([`127.0.0.1:${same + 1}:${same}/tcp`]);
  });

  test('services still reach each other on the port that is listened on', () => {
    expect(environment('client')).toMatchObject({ DB_PORT: String(db), DB_URL: `postgres://u:p@db:${db}/x` });
    expect(made.notices).toContain(`DB_PORT of client keeps ${db}`);
  });

  test('localhost follows in the environment and the command, and other text stays text', () => {
    expect(environment('client')?.SITE).toBe(`http://localhost:${literal + 1}/$$x`);
    expect(model.services.client?.command).toEqual([
      'echo',
      `--site=http://127.0.0.1:${literal + 1}`,
      '$$HOME',
    ]);
    expect(made.notices).toContain(`SITE of client: localhost:${literal} is now localhost:${literal + 1}`);
  });

  test('plain Compose sees the same stack, in a shell that lacks the variable too', async () => {
    expect(await plainModelOf(made.sandbox)).toEqual(model);
  });

  test("without the overlay too, whatever the shell has in the ports' variables", async () => {
    const shell = `FALLBACK=${fallback} IN_SHELL=${inShell} SAME=${same}`;
    const { stdout } = await made.sandbox.sh(`${shell} docker compose -f compose.yaml config --format=json`);
    const { services } = JSON.parse(stdout) as ComposeModel;
    const numbers = (ports: ComposePort[] = []) => ports.map(({ published }) => published);
    for (const name of Object.keys(services).filter((service) => service !== 'random'))
      expect(numbers(services[name]?.ports), name).toEqual(numbers(model.services[name]?.ports));
    expect(made.notices).not.toContain('without the overlay');
  });
});

test('${PORT}:${PORT} serves, even when a tracked file holds the number', async () => {
  const port = basePort();
  const project = await testWorld().project({
    'compose.yaml': {
      services: {
        web: webService(port, {
          ports: ['${PORT}:${PORT}'],
          env_file: '.env',
          command: ['sh', '-c', 'exec httpd -f -p $$PORT -h /www'],
        }),
      },
    },
    '.env': `PORT=${port}\n`,
    'index.html': 'served',
  });
  const sandbox = await project.createSandbox('a', '--up');
  expect(sandbox.info.ports).toMatchObject([{ published: port + 1, target: port + 1 }]);
  expect(await httpText(sandbox.url('web'))).toBe('served');
  expect(await sandbox.git('status', '--porcelain')).toBe('');
});

test('copied .env files follow the ports, once, and again when the sandbox moves', async () => {
  const [db, api] = [basePort(), basePort()];
  const services = {
    db: idleService({ ports: [`${db}:5432`] }),
    api: idleService({ ports: [`${api}:${api}`], env_file: 'api/.env' }),
  };
  const project = await testWorld().project({
    'compose.yaml': { services },
    '.gitignore': '.env\n',
    'api/x': '',
  });
  const dotenv = (port: number) =>
    `# localhost:${db}\nDB="postgres://u:secret@localhost:${port}/x"\nSELF=http://localhost:${api + port - db}\nOTHER=localhost:1\n`;
  project.write({ 'api/.env': dotenv(db) });

  const { sandbox, notices } = await created(project, 'a');
  expect(sandbox.read('api/.env')).toBe(dotenv(db + 1));
  expect(project.read('api/.env')).toBe(dotenv(db));
  expect(notices).toContain(`api/.env names this sandbox: ${db} → ${db + 1}`);
  expect(notices).not.toContain('secret');

  // The new service asks for the very number that the database has here.
  sandbox.write({
    'compose.yaml': { services: { ...services, late: idleService({ ports: [`${db + 1}:80`] }) } },
  });
  expect(portsOf(await modelOf(sandbox), 'db')).toEqual([`127.0.0.1:${db + 1}:5432/tcp`]);
  expect(sandbox.read('api/.env')).toBe(dotenv(db + 1));

  sandbox.write({ 'compose.yaml': { services } });
  await sandbox.ktrdrOk(['sandbox', 'init', '--slot', '5']);
  expect(sandbox.read('api/.env')).toBe(dotenv(db + 5));
});
