import { join } from 'node:path';
import type { ComposeModel } from '../../docker/model.ts';
import { parseDotenv } from '../../system/dotenv.ts';
import type { Finding, OverlayInput } from '../overlay/draft.ts';
import { portMoves, portsInside, rewritePorts } from '../overlay/localhost.ts';
import type { Sandbox, SandboxPort } from '../record/sandbox.ts';
import { digestOf, isDotenvFile, isOwnFile } from './copied.ts';
import { editBytes } from './env-file.ts';

const ASSIGNMENT = /^(\W*(?:export\s+)?([\w.]+)\s*=\s*["']?)(.*)/;

export interface Rewritten {
  sandbox: Sandbox;
  findings: Finding[];
  /** Whether a file changed, which Compose may read. */
  edited: boolean;
}

/** Points the copied `.env` files at the sandbox's ports, for the tools that read them on the host. */
export function rewriteDotenvs(
  sandbox: Sandbox,
  previous: readonly SandboxPort[],
  model: ComposeModel | undefined,
): Rewritten {
  const moves = portMoves(sandbox.ports, previous);
  const findings: Finding[] = [];
  let edited = false;

  const rewriteLine = (line: string, file: string): string => {
    if (/^\W*#/.test(line)) return line;
    const [, start = '', key, rest = line] = ASSIGNMENT.exec(line) ?? [];
    const port = sandbox.ports.find(({ variable }) => variable === key);
    const moved = port && moves.get(Number.parseInt(rest, 10))?.variable === key;
    if (moved) return line.replace(start + rest, () => start + rest.replace(/^\d+/, String(port.published)));

    const value = key && parseDotenv(line.slice(line.indexOf(key)))[key];
    const ambiguous = (number: number) =>
      Boolean(model && key && value && meansOwnPort({ model, sandbox }, key, value, number));
    const rewritten = rewritePorts(line, key ? `${key} in ${file}` : file, moves, ambiguous);
    findings.push(...rewritten.findings);
    return rewritten.text;
  };

  const copied = { ...sandbox.copied };
  for (const file of Object.keys(copied).filter((name) => isDotenvFile(name) && isOwnFile(sandbox, name))) {
    const path = join(sandbox.path, file);
    const untouched = digestOf(path) === copied[file];
    if (editBytes(path, (text) => text.replace(/^.*\d.*$/gm, (line) => rewriteLine(line, file))))
      edited = true;
    // The rewrite must not count as the user's edit.
    if (untouched) copied[file] = digestOf(path);
  }
  return { sandbox: { ...sandbox, copied }, findings, edited };
}

/** Whether the line ends up in a container that itself listens on that port. */
function meansOwnPort(
  stack: Pick<OverlayInput, 'model' | 'sandbox'>,
  key: string,
  value: string,
  port: number,
): boolean {
  return Object.entries(stack.model.services).some(([name, { environment = {} }]) => {
    const received = environment[key]?.includes(`:${port}`) || Object.values(environment).includes(value);
    return received && portsInside(stack, name).includes(port);
  });
}
