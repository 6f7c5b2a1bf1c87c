import { type DoctorCheck, doctor } from '../../doctor/doctor.ts';
import { MACHINE_CHECKS } from '../../doctor/machine.ts';
import { listRuns } from '../../orchestrator/status.ts';
import type { Peer } from './serve.ts';

export interface Room {
  /** In bytes, within any limit of the pod. */
  freeMemory: number;
  /** How many runs are running, whoever started them. */
  runs: number;
}

export async function checkMachine(_: null, { signal }: Peer): Promise<DoctorCheck[]> {
  const { checks } = await doctor({ cwd: '/', signal });
  return checks.filter((check) => MACHINE_CHECKS.some(({ name }) => name === check.name));
}

export async function measureRoom(): Promise<Room> {
  const runs = listRuns().filter(({ status }) => status === 'running').length;
  return { freeMemory: process.availableMemory(), runs };
}
