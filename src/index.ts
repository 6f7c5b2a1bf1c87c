export { CodingAgentContainer } from './agent/container.ts';
export { type AgentImageOptions, buildAgentImage } from './agent/image.ts';
export type * from './agent/types.ts';
export { ExitCode, KtrdrError } from './system/errors.ts';
export type { Operation, ProgressEvent } from './system/operation.ts';
