// The KTRDR project's own ports, folders and checks. No other file knows about that project.
import { basename } from 'node:path';
import { homePath, readText } from '../system/files.ts';
import { isObject } from '../system/state-file.ts';
import type { HttpCheck } from './settings.ts';

export const PRESET_PROJECT = 'ktrdr';
export const PRESET_COMPOSE_FILE = 'docker-compose.sandbox.yml';
export const PRESET_MAIN_SERVICE = 'backend';
export const SHARED_FOLDERS = ['data', 'models', 'strategies'];

export interface PresetPort extends PortRule {
  variable: string;
  /** The service assumed to publish it until a Compose file has been read. */
  service: string;
  /** What `create` calls it. Only labelled ports are shown there. */
  label?: string;
}

const API = 'KTRDR_API_PORT';
const JAEGER_UI = 'KTRDR_JAEGER_UI_PORT';
const WORKER = 'KTRDR_WORKER_PORT_';

export const PRESET_PORTS: readonly PresetPort[] = [
  { variable: API, service: PRESET_MAIN_SERVICE, base: 8000, first: 8001, step: 1, label: 'API' },
  { variable: 'KTRDR_DB_PORT', service: 'db', base: 5432, first: 5433, step: 1 },
  { variable: 'KTRDR_GRAFANA_PORT', service: 'grafana', base: 3000, first: 3001, step: 1, label: 'Grafana' },
  { variable: JAEGER_UI, service: 'jaeger', base: 16686, first: 16687, step: 1 },
  { variable: 'KTRDR_JAEGER_OTLP_GRPC_PORT', service: 'jaeger', base: 4317, first: 4327, step: 10 },
  { variable: 'KTRDR_JAEGER_OTLP_HTTP_PORT', service: 'jaeger', base: 4318, first: 4328, step: 10 },
  { variable: 'KTRDR_PROMETHEUS_PORT', service: 'prometheus', base: 9090, first: 9091, step: 1 },
  ...[1, 2, 3, 4].map((n) => ({
    variable: `${WORKER}${n}`,
    service: `worker-${n}`,
    base: 5002 + n,
    first: 5009 + n,
    step: 10,
  })),
];

/** Whether these Compose files are the KTRDR project's. */
export function usesPreset(composeFiles: readonly string[]): boolean {
  const usesVariable = (file: string) => /\$\{?KTRDR_\w+_PORT/.test(readText(file, 16) ?? '');
  return composeFiles.some((file) => basename(file) === PRESET_COMPOSE_FILE || usesVariable(file));
}

export function presetPorts(slot: number): Record<string, number> {
  return Object.fromEntries(PRESET_PORTS.map((rule) => [rule.variable, portAt(rule, slot)]));
}

export function presetVariables(slot: number): Record<string, string> {
  return Object.fromEntries([
    ...Object.entries(presetPorts(slot)).map(([name, port]) => [name, String(port)]),
    ...SHARED_FOLDERS.map((name) => [`KTRDR_${name.toUpperCase()}_DIR`, homePath('shared', name)]),
  ]) as Record<string, string>;
}

/** The checks for those of the preset's services that publish a port in this stack. */
export function presetChecks(ports: readonly { service: string; variable: string }[]): HttpCheck[] {
  const on = (variable: string, check: Omit<HttpCheck, 'service'>): HttpCheck[] => {
    const port = ports.find((candidate) => candidate.variable === variable);
    return port ? [{ service: port.service, variable, ...check }] : [];
  };
  const workerPorts = ports.filter(({ variable }) => variable.startsWith(WORKER));
  const workers = new Set(workerPorts.map(({ service }) => service)).size;
  const fault = (body: string) => missingWorkers(body, workers);
  return [
    ...on(API, { path: '/api/v1/health' }),
    ...(workers > 0 ? on(API, { path: '/api/v1/workers', optional: true, fault }) : []),
    ...on(JAEGER_UI, { path: '/', optional: true }),
  ];
}

function missingWorkers(body: string, expected: number): string | undefined {
  let answer: unknown;
  try {
    answer = JSON.parse(body);
  } catch {
    return 'the answer is not JSON';
  }
  const workers = isObject(answer) ? answer.workers : answer;
  const count = Array.isArray(workers) ? workers.length : 0;
  return count < expected ? `${count} of ${expected} workers registered` : undefined;
}

/** How one host port varies with the slot. Slot 0 is the main checkout. */
export interface PortRule {
  base: number;
  first: number;
  step: number;
}

export function portAt({ base, first, step }: PortRule, slot: number): number {
  return slot === 0 ? base : first + (slot - 1) * step;
}
