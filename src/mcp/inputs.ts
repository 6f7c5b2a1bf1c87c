import * as z from 'zod';
import { findSandbox } from '../sandbox/find.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import type { Operation } from '../system/operation.ts';

/** The input that every tool on one sandbox starts from. */
export const onSandbox = z.strictObject({
  sandbox: z
    .string()
    .optional()
    .describe("A sandbox's name or id. Default: the one that the server was started in."),
});

export function sandboxOf(input: z.output<typeof onSandbox>, operation: Operation): Promise<Sandbox> {
  return findSandbox({ name: input.sandbox, ...operation });
}
