// The public API. docs/library.md describes it.

export type { CheckResult } from './agent/checks.ts';
export { CodingAgentContainer } from './agent/coding-agent.ts';
export { type AgentImageOptions, buildAgentImage } from './agent/container/image.ts';
export type * from './agent/types.ts';
export { type VerifyOptions, type VerifyReport, verify } from './agent/verify.ts';
export { type DoctorCheck, type DoctorOptions, type DoctorReport, doctor } from './doctor/doctor.ts';
export type { Proposal } from './doctor/proposals/infer.ts';
export type { DiffFile, Patch } from './git/diff.ts';
export { downAll, pruneMerged } from './orchestrator/clean-up.ts';
export type { DiffSection, RunDiff } from './orchestrator/diff.ts';
export type { FinishedRun, FinishOptions } from './orchestrator/finish.ts';
export { type LoggedEvent, readRunEvents, streamRunEvents } from './orchestrator/logs.ts';
export { loadPlan } from './orchestrator/plan/load.ts';
export type { LoadedPlan, PlanTask } from './orchestrator/plan/plan.ts';
export type { RunDetails, TaskDetails } from './orchestrator/record/details.ts';
export type { Answer, Escalation, RunOptions, RunStatus } from './orchestrator/record/run.ts';
export type { Assumption, RunSummary, TaskSummary } from './orchestrator/record/summary.ts';
export type { RedoOptions } from './orchestrator/redo.ts';
export type { AnswerOptions, ResumeOptions } from './orchestrator/resume.ts';
export type { PlanOutcome } from './orchestrator/run.ts';
export { listRuns } from './orchestrator/status.ts';
export type { TellOptions } from './orchestrator/steer.ts';
export type { RunEvent } from './orchestrator/steps/context.ts';
export type { AgentKindName } from './project/agent-kinds.ts';
export { type RemoteCommandOptions, runRemoteCommand } from './remote/command.ts';
export { createRemoteSandbox, type RemoteCreateOptions } from './remote/create.ts';
export { findRemoteSandbox, type RemoteSandbox } from './remote/find.ts';
export { type Forwarding, forwardPort } from './remote/forward-port.ts';
export { type AddHostOptions, addHost, clusterFiles } from './remote/hosts/add.ts';
export { type HostStatus, listHosts } from './remote/hosts/list.ts';
export { type RemoveHostOptions, removeHost } from './remote/hosts/remove.ts';
export { stopHost } from './remote/hosts/stop.ts';
export { listRemoteWork, type RemoteWork } from './remote/list.ts';
export { type RunPlanOptions, type RunPlansOptions, runPlan, runPlans } from './remote/run-plans.ts';
export { runStatus } from './remote/run-status.ts';
export {
  answerRun,
  finishRun,
  pauseRun,
  redoTask,
  resumeRun,
  runDetails,
  runDiff,
  runPatch,
  stopRun,
  tellRun,
} from './remote/runs.ts';
export { remoteSandboxStatus } from './remote/status.ts';
export type { HookPolicy } from './sandbox/apply/hooks.ts';
export type { DownAllOptions, MergedPlan, PrunedMerged, PruneMergedOptions } from './sandbox/clean-up.ts';
export { composeIn } from './sandbox/compose.ts';
export { type CreateOptions, createSandbox } from './sandbox/create.ts';
export {
  type Destroyed,
  type DestroyOptions,
  type DestroyPlan,
  destroy,
  planDestroy,
  workToRescue,
} from './sandbox/destroy.ts';
export { distrustSandbox } from './sandbox/distrust.ts';
export { type DownOptions, down } from './sandbox/down.ts';
export { exec, findShell, terminalCommand } from './sandbox/exec.ts';
export { type FindOptions, findRecord, findSandbox, findSnapshotOwner } from './sandbox/find.ts';
export { type Initialized, type InitOptions, initSandbox } from './sandbox/init.ts';
export { initShared, type SharedFolder } from './sandbox/init-shared.ts';
export { listSandboxes } from './sandbox/list.ts';
export { type LogLine, type LogOptions, streamLogs } from './sandbox/logs.ts';
export { type Overview, overview, type SandboxOverview } from './sandbox/overview.ts';
export type { RealPort } from './sandbox/ports/real-ports.ts';
export { type Pruned, type PruneOptions, prune } from './sandbox/prune.ts';
export { hostEnvironment, sandboxVariables } from './sandbox/record/environment.ts';
export type { Sandbox, SandboxPort } from './sandbox/record/sandbox.ts';
export { type RestartOptions, restart } from './sandbox/restart.ts';
export * from './sandbox/snapshots/index.ts';
export { serviceUrl } from './sandbox/stack/services.ts';
export { type SandboxStatus, type ServiceStatus, sandboxStatus } from './sandbox/status.ts';
export {
  type Switched,
  type SwitchOptions,
  type SwitchTarget,
  switchTargets,
  switchTo,
} from './sandbox/switch.ts';
export { type SyncedFile, syncFiles } from './sandbox/sync.ts';
export { type TrustOptions, type TrustReview, trustSandbox } from './sandbox/trust.ts';
export { type UpOptions, up } from './sandbox/up.ts';
export { stopUsing, useSandbox } from './sandbox/use.ts';
export { type ErrorCode, ExitCode, type Fault } from './system/error-codes.ts';
export { KtrdrError } from './system/errors.ts';
export {
  type Notice,
  type Operation,
  type ProgressEvent,
  withoutRepeatedNotices,
} from './system/operation.ts';
