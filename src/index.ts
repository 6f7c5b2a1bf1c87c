// The public API. docs/library.md describes it.

export { CodingAgentContainer } from './agent/container.ts';
export { type AgentImageOptions, buildAgentImage } from './agent/image.ts';
export type * from './agent/types.ts';
export { type CreateOptions, createSandbox } from './sandbox/create.ts';
export { type Destroyed, destroy } from './sandbox/destroy.ts';
export type { DestroyOptions } from './sandbox/destroy-plan.ts';
export { type DownOptions, down } from './sandbox/down.ts';
export { sandboxVariables } from './sandbox/environment.ts';
export { exec } from './sandbox/exec.ts';
export { type FindOptions, findSandbox } from './sandbox/find.ts';
export { type InitOptions, initSandbox } from './sandbox/init.ts';
export { listSandboxes } from './sandbox/list.ts';
export { type LogLine, type LogOptions, streamLogs } from './sandbox/logs.ts';
export type { Sandbox, SandboxPort } from './sandbox/sandbox.ts';
export { serviceUrl } from './sandbox/service-url.ts';
export * from './sandbox/snapshots/index.ts';
export { type SandboxStatus, type ServiceStatus, sandboxStatus } from './sandbox/status.ts';
export { type UpOptions, up } from './sandbox/up.ts';
export { ExitCode, KtrdrError } from './system/errors.ts';
export type { Operation, ProgressEvent } from './system/operation.ts';
