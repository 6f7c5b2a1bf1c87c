import { type DoctorCheck, type DoctorReport, doctor } from '../doctor/doctor.ts';
import { withProposals } from '../doctor/proposals/propose.ts';
import { ExitCode } from '../system/error-codes.ts';
import { paint, printable } from './format.ts';
import type { Terminal } from './terminal.ts';

const SECTIONS = {
  own: 'Remapped for each sandbox',
  changed: 'Worth knowing',
  shared: 'Stays shared',
  blocked: "Stops 'up'",
};

export async function doctorCommand(terminal: Terminal, { write }: { write?: boolean }): Promise<void> {
  const report = await doctor({ ...terminal.operation, write });
  terminal.result(report, () => [...render(report), ...renderProposals(report)]);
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

function renderProposals({ proposals, written }: DoctorReport): string[] {
  if (proposals.length === 0) return written ? ['', `There is nothing to add to ${printable(written)}.`] : [];
  const sources = [...new Set(proposals.flatMap((proposal) => proposal.sources))].join(', ');
  const title = written ? `Added to ${written}` : 'Proposed for ktrdr.yaml';
  const yaml = printable(withProposals('', proposals)).trimEnd().split('\n');
  return [
    '',
    paint('bold', printable(`${title}, from ${sources}:`)),
    ...yaml.map((line) => `  ${line}`),
    written
      ? 'Review and commit it. To try it in a sandbox: ktrdr verify'
      : 'To save it: ktrdr doctor --write',
  ];
}

function markOf({ ok, warning }: DoctorCheck): string {
  if (warning) return paint('yellow', '!');
  return ok ? paint('green', '✓') : paint('red', '✗');
}
