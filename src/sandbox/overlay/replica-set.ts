// A MongoDB replica set tells clients its members' addresses, so a member on `localhost` must have the sandbox's port.
// The server refuses a set in which it can't reach itself, so the container's port has to move with it.
import type { ComposeModel, ComposeService } from '../../docker/model.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import { findAddresses, isDockerHost, isReplicaMember } from './addresses.ts';

export function withMemberPorts(ports: SandboxPort[], model: ComposeModel): SandboxPort[] {
  return ports.map((port) =>
    port.original === port.target && isMember(port, model.services[port.service])
      ? { ...port, target: port.published, bothSides: true }
      : port,
  );
}

export function isMember({ original, published }: SandboxPort, service: ComposeService = {}): boolean {
  const { command, entrypoint, healthcheck, post_start = [] } = service;
  const commands = [entrypoint, command, healthcheck?.test, ...post_start.map((hook) => hook.command)];
  const text = commands.map((words) => words?.join(' ')).join('\n');
  return (
    text.includes('--replSet') &&
    findAddresses(text).some(
      ({ host, port, lead }) =>
        [original, published].includes(port) && isReplicaMember(lead) && !isDockerHost(host),
    )
  );
}

/** Has the server and the shells in one of the member's commands use its new port. */
export function onMemberPort(words: string[], { original, published }: SandboxPort): string[] {
  const flag = new RegExp(`(?<=--port[ =])${original}\\b`, 'g');
  const moved = words.map((word, index) =>
    words[index - 1] === '--port' && word === String(original)
      ? String(published)
      : word.replace(flag, String(published)),
  );
  const choosesPort = (args: string) => /--port\b|mongodb:\/\/|(^|--host)[ =][\w.-]+:\d/.test(args);
  return moved.flatMap((word, index) => {
    // The image's entry point passes a command that starts with a flag to mongod.
    const isProgram = /^(\S*\/)?mongo(d|sh)?$/.test(word);
    const isFlags = index === 0 && word.startsWith('--');
    if ((isProgram || isFlags) && !choosesPort(` ${moved.slice(index + 1).join(' ')}`) && !choosesPort(word))
      return isProgram ? [word, `--port=${published}`] : [`--port=${published}`, word];
    if (!word.includes(' ')) return word;
    return word.replace(/(?<=^|[\s/;&|(])mongo(?:d|sh)?(?=\s|$)/g, (program, at: number) =>
      choosesPort(word.slice(at + program.length).split(/[;&|\n]/)[0] ?? '')
        ? program
        : `${program} --port=${published}`,
    );
  });
}
