// The program that forwards a project's real ports to a sandbox's. It reads its config from stdin, and closes
// stdout, with its report, once it listens.
import { closeSync, existsSync, readFileSync, writeSync } from 'node:fs';
import { type Forward, forward } from '../../system/egress/forward.ts';

export interface ForwarderConfig {
  title: string;
  forwards: Forward[];
  /** It ends unless this file names its process and this folder exists, so that it never runs unlisted. */
  file: string;
  folder: string;
}

/** The routes that it could not listen on, each with the system's error code. */
export type ForwarderReport = (Forward & { code?: string })[];

const CHECK_MS = 1000;

async function main({ title, forwards, file, folder }: ForwarderConfig): Promise<void> {
  process.title = title;
  setInterval(() => isWanted(file, folder) || process.exit(), CHECK_MS);
  const failures: ForwarderReport = [];
  for (const route of forwards)
    await forward(route).catch(({ code }: NodeJS.ErrnoException) => failures.push({ ...route, code }));
  writeSync(1, JSON.stringify(failures));
  closeSync(1);
}

function isWanted(file: string, folder: string): boolean {
  try {
    return (
      (JSON.parse(readFileSync(file, 'utf8')) as { pid: number }).pid === process.pid && existsSync(folder)
    );
  } catch {
    return false;
  }
}

void main(JSON.parse(readFileSync(0, 'utf8')) as ForwarderConfig);
