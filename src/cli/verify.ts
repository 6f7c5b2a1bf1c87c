import { type CheckResult, hasFailed } from '../agent/checks.ts';
import { verify } from '../agent/verify.ts';
import { ExitCode } from '../system/error-codes.ts';
import { plural } from '../system/text.ts';
import { paint, printable } from './format.ts';
import { currentSandbox } from './sandbox/current.ts';
import type { Terminal } from './terminal.ts';

const LINES_SHOWN = 60;

export async function verifyCommand(terminal: Terminal, { timeout }: { timeout?: number }): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const report = await verify(sandbox, { ...terminal.operation, checkTimeoutMs: timeout && timeout * 1000 });
  const failed = report.checks.filter(hasFailed).length;
  const count = plural(report.checks.length, 'check');
  terminal.result(report, () => [
    ...report.checks.flatMap(render),
    report.ok
      ? `${sandbox.name} passed the gate and ${count}`
      : `${sandbox.name} passed the gate, but failed ${failed} of ${count}`,
  ]);
  if (!report.ok) process.exitCode = ExitCode.failed;
}

function render({ check, outcome, status, output }: CheckResult): string[] {
  const name = printable(check);
  if (outcome === 'passed') return [`${paint('green', '✓')} ${name}`];
  if (outcome === 'flaky') return [`${paint('yellow', '!')} ${name}: flaky, as it failed and then passed`];
  const lastLines = printable(output).trimEnd().split('\n').slice(-LINES_SHOWN);
  const why = outcome === 'timed-out' ? 'ran out of time' : `exited with status ${status}`;
  return [`${paint('red', '✗')} ${name}: ${why}`, ...lastLines.map((line) => `    ${line}`)];
}
