export { ExitCode, KtrdrError } from './system/errors.ts';
export type { Operation, ProgressEvent } from './system/operation.ts';
