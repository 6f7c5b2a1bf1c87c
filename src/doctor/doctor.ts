import type { Finding } from '../sandbox/overlay/draft.ts';
import { explain } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { AGENT_CHECKS } from './agent.ts';
import type { Check } from './check.ts';
import { type Context, contextFor } from './context.ts';
import { MACHINE_CHECKS } from './machine.ts';
import { PROJECT_CHECKS } from './project.ts';
import type { Proposal } from './proposals/infer.ts';
import { proposeSettings, saveProposals } from './proposals/propose.ts';

export interface DoctorOptions extends Operation {
  /** Any folder of the project. Default: the current one. */
  cwd?: string;
  /** Saves the proposals in the main checkout's `ktrdr.yaml`, before the checks. */
  write?: boolean;
}

export interface DoctorCheck {
  name: string;
  ok: boolean;
  /** Sandboxes work, but something else wouldn't, such as agents or snapshots. `ok` stays true. */
  warning?: true;
  detail: string;
  hint?: string;
}

export interface DoctorReport {
  ok: boolean;
  checks: DoctorCheck[];
  /** What is isolated and what is shared, for the sandbox at `cwd` or else for the project's next one. */
  isolation: Finding[];
  /** Settings that `ktrdr.yaml` lacks, from the project's own files. */
  proposals: Proposal[];
  /** With `write`: the file that now has them. */
  written?: string;
}

const CHECKS = [...MACHINE_CHECKS, ...PROJECT_CHECKS, ...AGENT_CHECKS];

/** Checks what a first `up` or run needs. A failed check is part of the report, and is not thrown. */
export async function doctor(options: DoctorOptions = {}): Promise<DoctorReport> {
  const context = contextFor(workingFolder(options.cwd), options);
  const proposals = await proposeSettings(context).catch((error: unknown) => {
    // A check reports the cause, such as an invalid file.
    if (options.write) throw error;
    return [];
  });
  const written = options.write ? await saveProposals(context, proposals) : undefined;
  const checks: DoctorCheck[] = [];
  for (const check of CHECKS) {
    const result = await runCheck(check, context);
    // One cause, such as a stopped engine, is reported by the first check that meets it.
    if (result && !checks.some(({ detail }) => detail === result.detail)) checks.push(result);
  }
  const stack = await context.stack().catch(() => undefined);
  return { ok: checks.every(({ ok }) => ok), checks, isolation: stack?.findings ?? [], proposals, written };
}

async function runCheck({ name, run, optional }: Check, context: Context): Promise<DoctorCheck | undefined> {
  try {
    const outcome = await run(context);
    if (outcome === undefined) return undefined;
    if (typeof outcome === 'string') return { name, ok: true, detail: outcome };
    const { detail, hint, fatal } = outcome;
    return fatal ? { name, ok: false, detail, hint } : { name, ok: true, warning: true, detail, hint };
  } catch (error) {
    context.operation.signal?.throwIfAborted();
    const { message: detail, hint } = explain(error);
    return optional ? { name, ok: true, warning: true, detail, hint } : { name, ok: false, detail, hint };
  }
}
