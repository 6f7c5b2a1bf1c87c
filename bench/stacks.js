// The Compose files that the benchmarks run.

export const NODE = 'node:22-bookworm-slim';
export const BUSYBOX = 'busybox:1.37';

export const DB_HEALTH = ['pg_isready', '-U', 'postgres'];
export const API_HEALTH = ['wget', '-qO-', 'http://127.0.0.1:8000/etc/hostname'];

/** PostgreSQL, then an API that depends on it being healthy, with the usual 10 s between health probes. */
export const databaseAndApi = {
  services: {
    db: {
      image: 'postgres:17',
      environment: { POSTGRES_PASSWORD: 'bench' },
      ports: ['25432:5432'],
      volumes: ['data:/var/lib/postgresql/data'],
      healthcheck: { test: ['CMD', ...DB_HEALTH], interval: '10s' },
    },
    api: {
      ...web(),
      depends_on: { db: { condition: 'service_healthy' } },
      healthcheck: { test: ['CMD', ...API_HEALTH], interval: '10s' },
    },
  },
  volumes: { data: {} },
};

export const oneService = { services: { api: web() } };

export const twoNetworks = {
  services: {
    api: { ...web(), networks: ['front', 'back'] },
    worker: { image: BUSYBOX, command: ['sleep', 'inf'], init: true, networks: ['back'] },
  },
  networks: { front: {}, back: {} },
};

/** As PID 1, a program with no handler for SIGTERM ignores it. */
export const stubborn = {
  services: { api: { ...web(), init: false, volumes: ['data:/data'] } },
  volumes: { data: {} },
};

function web() {
  return {
    image: BUSYBOX,
    command: ['httpd', '-f', '-p', '8000', '-h', '/'],
    init: true,
    ports: ['28000:8000'],
  };
}
