import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Folder, quote, testWorld, type World } from '../../support/index.ts';

/** Runs its command here, under another home. While `ssh.sh` exists, it is read first, and may play a fault. */
const standIn = (machine: string) => `#!/bin/sh
cd ${quote(machine)}
echo "$*" >>ssh.log
while [ "$1" != -- ]; do shift; done
[ $# -gt 2 ] || exit 0
remote() { env -i HOME="$PWD" PATH="$PATH" TERM="$TERM" GIT_CONFIG_NOSYSTEM=1 DOCKER_HOST="$DOCKER_HOST" sh -c "$1"; }
[ ! -f ssh.sh ] || . ./ssh.sh
remote "$3"
`;

export interface FakeHost {
  world: World;
  /** The host's home folder. */
  machine: Folder;
  /** Sets what the stand-in does before its command, or with no script, repairs it. */
  fault: (script?: string) => void;
}

/** A world that has the host `big`. `host add` would refuse it, as it has no engine. */
export function worldWithHost(): FakeHost {
  const world = testWorld();
  const machine = world.at('machine');
  world.write({
    'home/bin/ssh': standIn(machine.path),
    'home/.ktrdr/hosts/big/host.json': JSON.stringify({
      version: 1,
      name: 'big',
      url: 'ssh://me@big',
      workers: 1,
    }),
    'machine/ssh.log': '',
  });
  const fault = (script?: string) =>
    script ? machine.write({ 'ssh.sh': script }) : rmSync(join(machine.path, 'ssh.sh'));
  return { world, machine, fault };
}
