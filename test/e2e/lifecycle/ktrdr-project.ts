import { type Files, idleService, POSTGRES } from '../../support/index.ts';

/** Serves `www/<folder>` on each port, published as KTRDR's Compose file does: `${VARIABLE:-port}:port`. */
function server(folder: string, ports: Record<string, number>, overrides: object = {}): object {
  const listen = Object.values(ports).map((port) => `httpd -p ${port} -h /www`);
  return idleService({
    command: ['sh', '-c', `${listen.join('; ')}; exec sleep 86400`],
    ports: Object.entries(ports).map(([variable, port]) => `\${${variable}:-${port}}:${port}`),
    volumes: [`./www/${folder}:/www:ro`, '${KTRDR_DATA_DIR:-./data}:/data:ro'],
    ...overrides,
  });
}

/** The services of a KTRDR-shaped project, with all 11 of its ports. */
export const KTRDR_SERVICES = {
  db: {
    image: POSTGRES,
    environment: { POSTGRES_PASSWORD: 'test' },
    ports: ['${KTRDR_DB_PORT:-5432}:5432'],
    volumes: ['db:/var/lib/postgresql/data'],
    healthcheck: { test: 'pg_isready -U postgres', interval: '10s', start_period: '2m' },
  },
  backend: server(
    'backend',
    { KTRDR_API_PORT: 8000 },
    { depends_on: { db: { condition: 'service_healthy' } } },
  ),
  grafana: server('other', { KTRDR_GRAFANA_PORT: 3000 }),
  prometheus: server('other', { KTRDR_PROMETHEUS_PORT: 9090 }),
  jaeger: server('jaeger', {
    KTRDR_JAEGER_UI_PORT: 16686,
    KTRDR_JAEGER_OTLP_GRPC_PORT: 4317,
    KTRDR_JAEGER_OTLP_HTTP_PORT: 4318,
  }),
  'backtest-worker-1': server('other', { KTRDR_WORKER_PORT_1: 5003 }),
  'backtest-worker-2': server('other', { KTRDR_WORKER_PORT_2: 5004 }),
  'training-worker-1': server('other', { KTRDR_WORKER_PORT_3: 5005 }),
  'training-worker-2': server('other', { KTRDR_WORKER_PORT_4: 5006 }),
};

export function ktrdrFiles(services: object = KTRDR_SERVICES): Files {
  return {
    'docker-compose.sandbox.yml': { services, volumes: { db: {} } },
    'www/backend/api/v1/health': '{"status":"ok"}',
    'www/backend/api/v1/workers': '[1, 2, 3, 4]',
    'www/jaeger/index.html': 'Jaeger',
    'www/other/index.html': 'Here',
  };
}
