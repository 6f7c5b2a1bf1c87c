// All that a worker can be asked. Each call loads only its own code.
import type { Peer } from './serve.ts';

export type Calls = typeof CALLS;

export const CALLS = {
  check: lazy(async () => (await import('./machine.ts')).checkMachine),
  room: lazy(async () => (await import('./machine.ts')).measureRoom),
  commits: lazy(async () => (await import('./receive.ts')).receiveCommits),
  files: lazy(async () => (await import('./receive.ts')).receiveFiles),
  inventory: lazy(async () => (await import('./inventory.ts')).takeInventory),
  pack: lazy(async () => (await import('./inventory.ts')).sendPack),
  command: lazy(async () => (await import('./command.ts')).runCommandLine),
  status: lazy(async () => (await import('./services.ts')).statusOf),
  connect: lazy(async () => (await import('./services.ts')).connectToPort),
  create: lazy(async () => (await import('./lifecycle.ts')).create),
  down: lazy(async () => (await import('./lifecycle.ts')).downAll),
  uncommitted: lazy(async () => (await import('./lifecycle.ts')).uncommittedWork),
  destroy: lazy(async () => (await import('./lifecycle.ts')).destroyAll),
  rescued: lazy(async () => (await import('./lifecycle.ts')).sendRescuedFiles),
  delete: lazy(async () => (await import('./lifecycle.ts')).deleteMirror),
  orchestrate: lazy(async () => (await import('./runs.ts')).orchestrate),
};

type Call<Input, Result> = (input: Input, peer: Peer) => Promise<Result>;

function lazy<Input, Result>(load: () => Promise<Call<Input, Result>>): Call<Input, Result> {
  return async (input, peer) => (await load())(input, peer);
}
