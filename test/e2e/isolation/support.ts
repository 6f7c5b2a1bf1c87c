import { parseEnv } from 'node:util';
import type { ComposeModel } from '../../../src/docker/model.ts';
import type { Folder, SandboxJson } from '../../support/folder.ts';
import type { RunOptions } from '../../support/process.ts';

/** The stack as Compose sees it with the overlay, after the same preparation as `up`. */
export async function modelOf(sandbox: Folder, options?: RunOptions): Promise<ComposeModel> {
  const args = ['sandbox', 'compose', '--', 'config', '--format=json'];
  return JSON.parse((await sandbox.ktrdrOk(args, options)).stdout) as ComposeModel;
}

/** What a plain `docker compose` in this folder would act on. */
export async function plainModelOf(folder: Folder): Promise<ComposeModel> {
  return JSON.parse(await folder.docker('compose', 'config', '--format=json')) as ComposeModel;
}

/** Creates a sandbox, and keeps what it told the user. */
export async function created(project: Folder, name: string, options?: RunOptions) {
  const { json, stderr } = await project.ktrdrOk(['sandbox', 'create', name, '--json'], options);
  const info = json as SandboxJson;
  return { ...info, sandbox: project.at(info.path), notices: stderr };
}

export function variablesOf(sandbox: Folder): Record<string, string> {
  return parseEnv(sandbox.read('.env.sandbox'));
}

/** A service's ports, as `address:published:target/protocol`. */
export function portsOf(model: ComposeModel, service: string): string[] {
  return (model.services[service]?.ports ?? []).map(
    ({ host_ip, published, target, protocol }) => `${host_ip}:${published ?? ''}:${target}/${protocol}`,
  );
}
