import { type DoctorCheck, type DoctorReport, doctor } from '../doctor/doctor.ts';
import { ExitCode } from '../system/error-codes.ts';
import { paint, printable } from './format.ts';
import type { Terminal } from './terminal.ts';

const SECTIONS = {
  own: 'Remapped for each sandbox',
  changed: 'Worth knowing',
  shared: 'Stays shared',
  blocked: "Stops 'up'",
};

export async function doctorCommand(terminal: Terminal): Promise<void> {
  const report = await doctor(terminal.operation);
  terminal.result(report, () => render(report));
  if (!report.ok) process.exitCode = ExitCode.general;
}

function render({ checks, isolation }: DoctorReport): string[] {
  const withHint = (line: string, hint?: string) => (hint ? [line, `    ${printable(hint)}`] : [line]);
  const results = checks.flatMap((check) =>
    withHint(`${markOf(check)} ${check.name}: ${printable(check.detail)}`, check.hint),
  );
  if (checks.every(({ ok }) => ok) && checks.some(({ warning }) => warning))
    results.push('', 'Sandboxes will work. The lines marked ! matter only for what they name.');
  const sections = Object.entries(SECTIONS).flatMap(([kind, title]) => {
    const lines = isolation
      .filter((finding) => finding.kind === kind)
      .flatMap(({ message, hint }) => withHint(`  ${printable(message)}`, hint));
    return lines.length > 0 ? ['', paint('bold', `${title}:`), ...lines] : [];
  });
  return [...results, ...sections];
}

function markOf({ ok, warning }: DoctorCheck): string {
  if (warning) return paint('yellow', '!');
  return ok ? paint('green', '✓') : paint('red', '✗');
}
