import { isIP } from 'node:net';
import * as z from 'zod';
import { isSettable } from '../system/dotenv.ts';
import { AGENT_KINDS } from './agent-kinds.ts';
import { DEFAULT_SETTINGS, MAX_SLOTS, SETTINGS_FILE } from './settings.ts';

const text = z.string().min(1);

const insidePath = text.refine(
  (path) => !/^[/~]|(^|\/)\.\.(\/|$)/.test(path),
  'must be a path inside the repository',
);

const oneOrMany = <T extends z.ZodType>(item: T, expected: string) =>
  z
    .union([item, z.array(item)], { error: `must be ${expected}, or a list of them` })
    .transform((value) => [value].flat() as z.output<T>[]);

const hostHook = z.union([text.transform((run) => ({ run })), z.strictObject({ run: text })]);
const hostHooks = oneOrMany(hostHook, 'a command for the host');
const anyHooks = oneOrMany(
  z.union([hostHook, z.strictObject({ service: text, run: text })]),
  'a command or { service, run }',
);

const readyCheck = z
  .strictObject({
    service: text,
    http: z
      .string()
      .regex(/^\/[!-~]*$/, 'must be a URL path that starts with /')
      .optional()
      .describe('A path that must answer 2xx.'),
    exec: text.optional().describe('A command that must succeed in the service.'),
    listens: z
      .literal(false, 'can only be false')
      .optional()
      .describe("False: don't wait for it to listen on a published port."),
  })
  .refine(
    ({ http, exec, listens }) => [http, exec, listens].filter((value) => value !== undefined).length === 1,
    'needs either http or exec, or listens: false',
  );

const variableValue = z
  .union([z.string(), z.number(), z.boolean()], { error: 'must be text' })
  .transform(String);

const variablesOf = <T extends z.ZodType>(value: T) =>
  z.record(z.string(), value).superRefine((env, context) => {
    for (const name of Object.keys(env).filter((key) => !isSettable(key))) {
      context.addIssue({ code: 'custom', path: [name], message: 'is not a variable that a sandbox may set' });
    }
  });

const agentVariables = z.record(z.string(), variableValue).superRefine((env, context) => {
  for (const name of Object.keys(env).filter((key) => !/^(?!HOME$|KTRDR_STACK_URL$)[A-Za-z_]\w*$/.test(key)))
    context.addIssue({
      code: 'custom',
      path: [name],
      message: 'is not a variable that the agent may be given',
    });
});

const homePath = text.refine(
  (path) => /^~\/[^/]/.test(path) && !/\/\.\.?(\/|$)/.test(path),
  'must be a path in your home folder, such as ~/.claude/skills',
);

const price = z.number().nonnegative();
const tokenPrices = z.strictObject({
  input: price,
  output: price,
  cacheRead: price.optional(),
  cacheWrite: price.optional(),
});

/** The shape of `ktrdr.yaml`. `ktrdr.schema.json` is generated from it. */
export const settingsSchema = z.strictObject({
  project: text
    .regex(/[A-Za-z0-9]/, 'needs a letter or a digit')
    .optional()
    .describe("The first part of each sandbox's id. Default: the main checkout's folder name."),
  compose: oneOrMany(insidePath, 'a path inside the repository')
    .refine((files) => files.length > 0, 'needs at least one file')
    .optional()
    .describe('The Compose files, in order.'),
  profiles: z.array(text).optional().describe('The Compose profiles to start.'),
  slots: z
    .int()
    .min(1)
    .max(MAX_SLOTS)
    .default(DEFAULT_SETTINGS.slots)
    .describe('How many sandboxes the project may have.'),
  bind: text
    .refine(isIP, 'must be an IP address')
    .default(DEFAULT_SETTINGS.bind)
    .describe('Where ports without a host address are published.'),
  share: z
    .array(text)
    .default([])
    .describe(
      'What sandboxes use together with the main checkout: volumes, networks, outside paths, and host for its network. Trusted.',
    ),
  copy: z
    .array(insidePath)
    .default([])
    .describe('Ignored files to copy into a new worktree, besides .env files. Trusted.'),
  dependencies: z
    .array(text.startsWith('/', 'must be an absolute path in a container'))
    .default([])
    .describe('More mount paths that hold installed packages, not data. Trusted.'),
  rewrite: z
    .array(insidePath)
    .default([])
    .describe("More files in which the main stack's addresses become the sandbox's. Trusted."),
  ports: variablesOf(z.int().min(1).max(65535))
    .default({})
    .describe('The ports of programs that run on the host, by variable. Each sandbox gets its own. Trusted.'),
  env: variablesOf(variableValue)
    .default({})
    .describe("More variables for .env.sandbox. Values may use the sandbox's own, as ${NAME}."),
  shell: text.optional().describe('The main service.'),
  ready: z.array(readyCheck).default([]).describe('More checks for the gate.'),
  hooks: z
    .strictObject({
      create: hostHooks.optional(),
      up: anyHooks.optional(),
      destroy: anyHooks.optional(),
      notify: hostHooks.optional(),
    })
    .default({})
    .describe('Commands to run after create and up, before destroy, and when a run stops. Trusted.'),
  checks: z
    .array(
      z.union([text, z.strictObject({ service: text, run: text })], {
        error: 'must be a command or { service, run }',
      }),
    )
    .default([])
    .describe("What verifies a task: commands for the agent's container, or for a service. Trusted."),
  protect: z
    .array(insidePath)
    .default([])
    .describe("Files that a task may change only with a person's approval. Trusted."),
  commit: z
    .strictObject({
      message: text
        .regex(
          /^([^{]|\{(title|type|id|plan)\})*$/,
          'may have only {title}, {type}, {id} and {plan} in braces',
        )
        .describe('The subject, with {title}, {type}, {id} and {plan}.'),
    })
    .optional()
    .describe("How a run words its commits. Default: as the repository's history does. Trusted."),
  agent: z
    .strictObject({
      kind: z.enum(AGENT_KINDS).optional().describe(`Which agent runs. Default: ${AGENT_KINDS[0]}.`),
      image: text
        .regex(/^\w\S*$/, 'must be an image name')
        .optional()
        .describe('Default: one with the chosen agent, built on first use.'),
      allow: z.array(text).default([]).describe('Hosts that the agent and its services may reach.'),
      registries: z
        .boolean()
        .optional()
        .describe('False closes the package registries that services install from at start.'),
      secrets: z
        .array(text)
        .default([])
        .describe('The variables, files and mounts whose real secrets an untrusted sandbox may have.'),
      command: z
        .array(text)
        .min(1)
        .optional()
        .describe('Another program as the agent. It takes the prompt on stdin.'),
      setup: text
        .optional()
        .describe("Installs the project's packages in the agent's container, such as npm ci."),
      env: agentVariables
        .optional()
        .describe(
          "More variables for the agent's container. Values may use the sandbox's ports, as ${NAME}.",
        ),
      services: z
        .array(text)
        .optional()
        .describe(
          "Where 'stack exec' may run. Default: the services that mount or are built from the folder.",
        ),
      home: z
        .array(homePath)
        .optional()
        .describe("Your instructions and skills, to copy into the agent's home. Credentials are left out."),
      prices: z
        .record(text, tokenPrices)
        .optional()
        .describe('By model, in US dollars for a million tokens.'),
    })
    .refine(({ kind, command }) => !kind || !command, 'may have kind or command, but not both')
    .default({ allow: [], secrets: [] })
    .describe('The coding agent container. Trusted.'),
});

/** What `npm run schema` writes to `ktrdr.schema.json`. Draft 7 is the one that every editor reads. */
export function jsonSchema(): object {
  return { title: SETTINGS_FILE, ...z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' }) };
}
