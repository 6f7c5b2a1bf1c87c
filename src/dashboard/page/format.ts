// Units, times and text for the page.
import { nameOf } from '../../orchestrator/record/run.ts';
import type { ServiceView, TaskSummary } from '../protocol.ts';

const MIB = 1024 * 1024;

/** Empty when nothing was measured. */
export function memoryOf(services: ServiceView[]): string {
  const mib = services.reduce((sum, { memoryBytes = 0 }) => sum + memoryBytes, 0) / MIB;
  if (mib === 0) return '';
  return mib < 1000 ? `${mib.toFixed(mib < 10 ? 1 : 0)} MiB` : `${(mib / 1024).toFixed(1)} GiB`;
}

export function ago(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ago` : `${Math.floor(hours / 24)} days ago`;
}

export function count(amount: number): string {
  return amount.toLocaleString('en');
}

export function headingOf(task: Pick<TaskSummary, 'id' | 'title'>): string {
  return nameOf(task) === task.title ? task.title : `${nameOf(task)}: ${task.title}`;
}
