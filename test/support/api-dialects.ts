// How each model API writes a conversation and a reply, for the scripted server in messages-api.ts.

/** What every reply claims to have used. */
export const USAGE = { input: 1000, output: 100 };

/** Claude Code's `Bash` stands for any agent's shell tool. */
export type Answer = { text: string } | { tool: string; input: Record<string, unknown> };

export interface Conversation {
  /** What the user said, with whatever notes the agent adds around it. */
  prompt: string;
  /** How many replies it has had: 0 for a fresh agent. */
  turn: number;
  /** What the tools have printed, oldest first. */
  toolResults: string[];
}

interface Part {
  type?: string;
  role?: string;
  name?: string;
  text?: string;
  content?: Content;
  output?: Content;
  parts?: Part[];
  functionResponse?: { response: { output: string } };
}

type Content = string | Part[];

export interface Body {
  model: string;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  messages: Part[];
  input: Part[];
  contents: Part[];
  tools?: Part[];
}

interface Dialect {
  path: RegExp;
  read(body: Body): Conversation;
  /** The events of a stream. */
  write(answer: Answer, body: Body, id: string): object[];
}

const textOf = (content: Content = ''): string =>
  typeof content === 'string' ? content : content.map(({ text = '' }) => text).join('\n');
const withRole = (parts: Part[], role: string) => parts.filter((part) => part.role === role);

const messages: Dialect = {
  path: /\/v1\/messages(\?|$)/,
  read: (body) => ({
    prompt: textOf(body.messages[0]?.content),
    turn: withRole(body.messages, 'assistant').length,
    toolResults: body.messages
      .flatMap(({ content = [] }) => (typeof content === 'string' ? [] : content))
      .filter(({ type }) => type === 'tool_result')
      .map(({ content }) => textOf(content)),
  }),
  write(answer, { model, tools = [] }, id) {
    const named = (tool: string) => tools.find(({ name }) => name === tool.toLowerCase())?.name ?? tool;
    const [content_block, delta, stop_reason] =
      'text' in answer
        ? [{ type: 'text', text: '' }, { type: 'text_delta', text: answer.text }, 'end_turn']
        : [
            { type: 'tool_use', id: `toolu_${id}`, name: named(answer.tool), input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify(answer.input) },
            'tool_use',
          ];
    const usage = { input_tokens: USAGE.input, output_tokens: 1 };
    return [
      {
        type: 'message_start',
        message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage },
      },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: USAGE.output } },
      { type: 'message_stop' },
    ];
  },
};

const responses: Dialect = {
  path: /\/v1\/responses$/,
  read({ input }) {
    const toolResults = input
      .filter(({ type }) => type?.endsWith('call_output'))
      .map(({ output }) => textOf(output));
    return { prompt: textOf(withRole(input, 'user').at(-1)?.content), turn: toolResults.length, toolResults };
  },
  write(answer, _body, id) {
    // Codex's one tool runs JavaScript, which calls the others.
    const script = (cmd: unknown) =>
      `text((await tools.exec_command(${JSON.stringify({ cmd, yield_time_ms: 30_000 })})).output)`;
    const item =
      'text' in answer
        ? {
            type: 'message',
            id: `msg_${id}`,
            role: 'assistant',
            content: [{ type: 'output_text', text: answer.text }],
          }
        : {
            type: 'custom_tool_call',
            call_id: `call_${id}`,
            name: 'exec',
            input: `// @exec: {"yield_time_ms": 60000}\n${script(answer.input.command)}`,
          };
    const usage = {
      input_tokens: USAGE.input,
      output_tokens: USAGE.output,
      total_tokens: USAGE.input + USAGE.output,
    };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ];
  },
};

const chatCompletions: Dialect = {
  path: /\/v1\/chat\/completions$/,
  read: (body) => ({
    prompt: textOf(withRole(body.messages, 'user')[0]?.content),
    turn: withRole(body.messages, 'assistant').length,
    toolResults: withRole(body.messages, 'tool').map(({ content }) => textOf(content)),
  }),
  write(answer, { stream_options }, id) {
    const [delta, finish_reason] =
      'text' in answer
        ? [{ content: answer.text }, 'stop']
        : [
            {
              tool_calls: [
                {
                  index: 0,
                  id: `call_${id}`,
                  function: { name: 'bash', arguments: JSON.stringify(answer.input) },
                },
              ],
            },
            'tool_calls',
          ];
    const usage = { prompt_tokens: USAGE.input, completion_tokens: USAGE.output };
    return [
      { id, choices: [{ index: 0, delta, finish_reason }] },
      ...(stream_options?.include_usage ? [{ id, choices: [], usage }] : []),
    ];
  },
};

const generateContent: Dialect = {
  path: /:(streamG|g)enerateContent/,
  read({ contents }) {
    const parts = withRole(contents, 'user').flatMap((content) => content.parts ?? []);
    const toolResults = parts.flatMap(({ functionResponse }) => functionResponse?.response.output ?? []);
    return { prompt: textOf(parts), turn: toolResults.length, toolResults };
  },
  write(answer) {
    const part =
      'text' in answer ? answer : { functionCall: { name: 'run_shell_command', args: answer.input } };
    const usageMetadata = { promptTokenCount: USAGE.input, candidatesTokenCount: USAGE.output };
    return [
      { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata },
    ];
  },
};

export const DIALECTS = [messages, responses, chatCompletions, generateContent];
