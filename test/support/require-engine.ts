import { execFileSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';

export function setup(project: TestProject): void {
  if (!process.env.WITH_ENGINE)
    throw new Error("The end-to-end tests need a Docker engine. Run them with 'npm test -- PATH'.");

  const ask = (command: string, format: string) =>
    execFileSync('docker', [command, `--format=${format}`], { encoding: 'utf8' });
  const isRootless = ask('info', '{{.SecurityOptions}}').includes('name=rootless');
  project.provide('engine', {
    isPodman: ask('version', '{{.Server.Components}}').includes('Podman'),
    isRootless,
    hasCgroups: !isRootless || ask('info', '{{.CgroupVersion}} {{.CgroupDriver}}').trim() === '2 systemd',
  });
}
