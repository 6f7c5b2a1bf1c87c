import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { tasksForPlan, withEarlierIds } from '../../../src/orchestrator/decide/plan-edits.ts';
import { onlyVerifies } from '../../../src/orchestrator/decide/verify-only.ts';
import { loadPlan, tickedBytes } from '../../../src/orchestrator/plan/load.ts';
import { parsePlan, tickTask } from '../../../src/orchestrator/plan/parse.ts';
import { testWorld } from '../../support/index.ts';
import { planOf } from './fixtures.ts';

const seeded = { seed: 18, numRuns: 150 };
const fileFor = (text: string) => (text.startsWith('{') ? 'plan.json' : 'plan.md');
const parse = (text: string) => parsePlan(text, fileFor(text));
const outline = (text: string) =>
  parse(text)
    .tasks.map(({ id, title, done }) => `${id}${done ? '✓' : ''} ${title}`)
    .join(', ');

describe('Markdown', () => {
  test.each([
    [
      'ralphex',
      '### Task 1: A\n- [x] a\n### Task 2: B\n- [x] a\n- [ ] b\n### Task 3: C\n```\n- [x] a\n```',
      '1✓ A, 2 B, 3 C',
    ],
    [
      'Spec Kit',
      '## Phase 1: A\n- [X] T001 a\n## Phase 2: None needed\n## Phase 3: B ✅\n### E2E tests\n- [ ] T002 [P] b\n## Final Phase: C\n- [ ] T003 c\n## Order\n### Phase 1\n1. Do it',
      '1✓ A, 3 B, final-phase Final Phase: C',
    ],
    ['OpenSpec', '## 1. A\n- [x] 1.1 a\n## 2. B\n- [ ] 2.1 b\n## 3. Notes\ntext', '1✓ A, 2 B'],
    [
      'Kiro',
      '## Phase 1\n- [x] 1. A\n- [-] 2. B\n- [ ] 2.1 b\n  - [ ]* 2.2 b\n- [ ] C\n## Phase 2\n- [ ]* 3. D',
      '1✓ A, 2 B, 2-1 C, 3 D',
    ],
    [
      'BMAD',
      '## Acceptance Criteria\n1. x\n## Tasks / Subtasks\n- [x] **Task 1: A**\n- [ ] Task 2: B\n  - [ ] b\n## Dev Notes\n### Step 1\n### Step 2',
      '1✓ A, 2 B',
    ],
    [
      'phases with steps',
      '## Phase 1: A ✅\n### Step 1\n### Step 2\n## Phase 2: B\n### Step 1\n## Verification\n1. x',
      '1✓ A, 2 B',
    ],
    [
      'options beside steps',
      '## Option 1\n## Option 2\n## Plan\n### Step One: A\n### Step Two: B',
      'One A, Two B',
    ],
    ['numbered changes', '## Context\n## Changes\n### 1. A\n### 2. B', '1 A, 2 B'],
    ['numbered chapters', '## 1. Overview\n## 2. Design\n## 3. Steps\n1. A\n2. B', '1 A, 2 B'],
    [
      'a checklist among chapters',
      '## 1. Why\n## 2. How\n### Step 1: A\n### Step 2: B\n## 3. Testing\n- [ ] x',
      '1 A, 2 B',
    ],
    ['steps that start again', '## 1. A\n**Step 1:** a\n\n**Step 2:** a\n## 2. B\n**Step 1:** b', '1 A, 2 B'],
    ['Spanish chapters', '## 1. Contexto\n## 2. Diseño\n## 3. Pasos\n1. A\n2. B', '1 A, 2 B'],
    ['status tags', '## [DONE] Phase 1: A\n## Phase 2: B (complete)\n## Phase 3: C', '1✓ A, 2✓ B, 3 C'],
    ['level 1 tasks', '# Task 1: A\n# Task 2: B', '1 A, 2 B'],
    ['bold steps', '# Plan\n**Step 1: A**\na\n\n**Step 2:** B\n\nStep 1 is the risky one.', '1 A, 2 B'],
    ['French', '## Étape 1 : A\n## Étape 2 : B', '1 A, 2 B'],
    ['Finnish', '## Vaihe 1: A\n## Vaihe 2: B', '1 A, 2 B'],
    ['Chinese', '## 第一阶段：甲\n## 第二阶段：乙', '一 甲, 二 乙'],
    ['Korean', '## 1단계: 가\n## 2단계: 나', '1 가, 2 나'],
    ['steps with criteria', '## Steps\n1. ✅ A\n   1. a\n1. B\n## Acceptance criteria\n- [ ] x', '1✓ A, 2 B'],
    ['checkboxes', '* [x] A\n* [ ] 3 retries\n\t* [ ] b\n* [a link](x)', '1✓ A, 2 3 retries'],
  ])('%s', (_, text, expected) => expect(outline(text)).toBe(expected));

  test('an item keeps its sub-items and code, and what follows the list goes to every agent', () => {
    const plan = parse(
      '- [ ] 1. A\n- [x] 1.1 a\n- [ ] 1.2 b\n```md\n```sh\n```\n- [ ] 9. code\n```\n- [ ] 2. B\n\nUse tabs.',
    );
    expect(plan.tasks).toMatchObject([
      { items: ['1. A', '1.2 b'], body: expect.stringContaining('9. code') },
      { id: '2', body: '' },
    ]);
    expect(plan.background).toBe('Use tabs.');
  });

  test.each([
    ['## Phase 1: A\n## Phase 2: B\n# Phase 3: C', 'line 3 looks like a task'],
    ['## Phase 1\n## Phase 2\n## Step 1\n## Step 2', 'line 3 starts a second series'],
    ['- [ ] 7.1 a\n## 1. A\n- [ ] 1.1 a', 'line 1 looks like a task'],
    ['- [ ] Task 2: B\n## Task 1: A', 'line 1 looks like a task'],
    ['## 1. Overview\n## 2. Goals\n1. Speed', 'has no tasks'],
    ['## Status\n## 3. Libraries\n## 4. Components', 'has no tasks'],
    ['## 1. 项目概述\n## 2. 架构\n### Phase 1 纪律\n## 3. 路线\n### Phase 1\n### Phase 2', 'lines 3 and 5'],
  ])('%j is refused', (text, message) => expect(() => parse(text)).toThrow(message));

  test('what will not run is pointed out', () => {
    expect(parse('## 1. A\n- [ ] a\n## 2. B\ntext\n## Afterwards\n- [ ] Deploy').warnings).toEqual([
      'Sections with no checkboxes will not run: line 3',
      'Open checkboxes outside the tasks will not run: line 6',
    ]);
    expect(parse('- [x] 1. A\n  - [ ] a').warnings).toEqual([
      expect.stringContaining('marked as done will not run: line 2'),
    ]);
  });
});

describe('JSON', () => {
  const subtasks = [
    { title: 'b', status: 'pending', details: 'how' },
    { title: 'c', status: 'done' },
  ];
  const tasks = [
    { id: 1, title: 'A', status: 'cancelled', dependencies: [9] },
    {
      id: 2,
      title: 'B',
      status: 'pending',
      details: 'Do it.',
      testStrategy: 'Try it.',
      dependencies: ['3.1'],
      subtasks,
    },
    { id: 3, title: 'C', status: 'in-progress', dependencies: [] },
  ];

  test('Task Master, with and without tags', () => {
    const body = 'Do it.\n\n- [ ] b\n\n  how\n\n- [x] c\n\nTest strategy:\nTry it.';
    for (const root of [{ tasks }, { master: { tasks } }, { feature: { tasks } }])
      expect(parse(JSON.stringify(root)).tasks).toMatchObject([
        { done: true },
        { body, dependsOn: ['3'], items: ['b'] },
        { dependsOn: [] },
      ]);
    const text = JSON.stringify({ tasks }, null, '\t');
    expect(tickTask(text, 'tasks.json', { id: '2', title: 'B' })).toBe(text.replaceAll('pending', 'done'));
  });

  test("Task Master's current tag and its PRD", () => {
    const world = testWorld();
    world.write({
      '.taskmaster/tasks/tasks.json': JSON.stringify({
        master: { tasks },
        next: { tasks: [{ id: 7, title: 'G' }] },
      }),
      '.taskmaster/state.json': '{"currentTag":"next"}',
      '.taskmaster/docs/prd.txt': 'why',
    });
    expect(loadPlan('.taskmaster/tasks/tasks.json', { cwd: world.path })).toMatchObject({
      tasks: [{ id: '7' }],
      documents: [{ text: 'why' }],
    });
  });

  test('Ralph, by priority', () => {
    const story = (id: string, priority: number) => ({
      id,
      title: id,
      priority,
      passes: false,
      acceptanceCriteria: ['works'],
    });
    expect(
      parse(JSON.stringify({ branchName: 'ralph/x', userStories: [story('US-1', 2), story('US-2', 1)] })),
    ).toMatchObject({
      branch: 'ralph/x',
      tasks: [
        { id: 'US-2', items: ['works'] },
        { id: 'US-1', dependsOn: ['US-2'] },
      ],
    });
  });

  test.each([
    ['{\n"tasks": [],\n}', 'not valid JSON, on line 3'],
    ['{"name":"shop"}', 'has no tasks'],
    ['{"tasks":[{"id":1}]}', 'tasks[0].title'],
    ['{"tasks":[{"id":"../x","title":"A"}]}', 'tasks[0].id'],
    ['{"tasks":[{"id":"from-scratch","title":"A"}]}', 'reserved'],
  ])('%j is refused', (text, message) => expect(() => parse(text)).toThrow(message));
});

describe('dependencies', () => {
  test.each([
    ['', ['3']],
    ['**Depends on:** none (it is independent)', []],
    ['**Depends on**: 1, 3', ['1', '3']],
    ['- **Depends on:** Task 1 (the table) and Task 2.', ['1', '2']],
    ['_Depends on: Tasks 1-3_', ['1', '2', '3']],
    ['**Depends on:**\n- Task 1\n- Task 2: the route', ['1', '2']],
    ['**Depends on:** 1, Postgres 17', ['1', '3']],
    ['**Depends on:** a working cache', ['3']],
  ])('%j', (field, dependsOn) =>
    expect(parse(`## Task 1\n## Task 2\n## Task 3\n## Task 4\n${field}`).tasks[3]?.dependsOn).toEqual(
      dependsOn,
    ),
  );

  test('[P] neighbours share what came before, and a finished task breaks no chain', () => {
    const { tasks } = parse('## Task 1\n## ✅ Task 2\n## Task 3: [P] C\n## Task 4 [P]: D\n## Task 5');
    expect(tasks.map(({ dependsOn }) => dependsOn)).toEqual([[], [], ['1'], ['1'], ['3', '4']]);
    expect(tasks.slice(2, 4)).toMatchObject([{ title: 'C' }, { title: 'D' }]);
  });

  test('a cycle or an unknown id is an error', () => {
    expect(() => parse('## Task 1\n**Depends on:** 2\n## Task 2')).toThrow('1 → 2 → 1');
    expect(() => parse('## Task 1\n**Depends on:** 7')).toThrow('task 1, on line 1, depends on 7');
  });

  test('in any order of the file, a run has each task once, after all that it depends on', () => {
    const graphs = fc.array(fc.tuple(fc.array(fc.nat(), { maxLength: 3 }), fc.nat()), { minLength: 1 });
    fc.assert(
      fc.property(graphs, (graph) => {
        const tasks = graph.map(([picks, place], id) => ({
          id,
          place,
          needs: id === 0 ? [] : picks.map((pick) => pick % id),
        }));
        const text = [...tasks]
          .sort((a, b) => a.place - b.place)
          .map(({ id, needs }) => `## Task ${id}\n**Depends on:** ${needs.join() || 'none'}`);
        const order = tasksForPlan(planOf(text.join('\n')))
          .slice(0, -1)
          .map(({ id }) => Number(id));
        expect([...order].sort((a, b) => a - b)).toEqual(tasks.map(({ id }) => id));
        return tasks.every(({ id, needs }) => needs.every((need) => order.indexOf(need) < order.indexOf(id)));
      }),
      seeded,
    );
  });

  test("an item added to a list doesn't take over the id of another", () => {
    const { tasks } = withEarlierIds(planOf('- [ ] New\n- [ ] A\n- [ ] B'), planOf('- [ ] A\n- [ ] B'));
    expect(tasks).toMatchObject([{ id: '1-1', title: 'New' }, { id: '1', dependsOn: ['1-1'] }, { id: '2' }]);
  });
});

describe('ticking', () => {
  type Written = { title: string; done: boolean; n: number };
  const box = ({ done }: Written) => (done ? '[x]' : '[ ]');
  const each = (write: (task: Written) => string) => (tasks: Written[]) =>
    `# Café\n${tasks.map(write).join('\n')}\n`;
  const writers = [
    each((t) => `## ${t.done ? '✅ ' : ''}Task ${t.n}: ${t.title}`),
    each((t) => `### Task ${t.n}: ${t.title}\n- ${box(t)} a\n\`\`\`\n- [ ] code\n\`\`\``),
    each((t) => `## Phase ${t.n}: ${t.title}\n- ${box(t)} T00${t.n} [P] a`),
    each((t) => `## ${t.n}. ${t.title}\n- [x] ${t.n}.1 a\n- ${box(t)} ${t.n}.2 b`),
    each((t) => `- ${box(t)} ${t.n}. ${t.title}\n- ${box(t)}* ${t.n}.1 a`),
    each((t) => `${t.n}. ${t.done ? '✅ ' : ''}${t.title}`),
    (tasks: Written[]) =>
      JSON.stringify(
        {
          master: {
            tasks: tasks.map((t) => ({ id: t.n, title: t.title, status: t.done ? 'done' : 'pending' })),
          },
        },
        null,
        2,
      ),
    (tasks: Written[]) =>
      JSON.stringify(
        { userStories: tasks.map((t) => ({ id: t.n, title: t.title, passes: t.done })) },
        null,
        '\t',
      ),
  ];
  const savers = [
    (text: string) => Buffer.from(text),
    (text: string) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
    (text: string) => Buffer.from(text.replace('\n', '\r\n').trimEnd()),
    (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
    (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  ];

  test('in any format, however it was saved, a plan reads back, and a tick changes only its task', () => {
    const folder = testWorld().path;
    const written = fc
      .array(fc.record({ title: fc.stringMatching(/^Add [a-zé]{1,8}$/), done: fc.boolean() }), {
        minLength: 1,
        maxLength: 6,
      })
      .map((tasks) => tasks.map((task, index) => ({ ...task, n: index + 1 })));
    fc.assert(
      fc.property(written, fc.constantFrom(...writers), fc.constantFrom(...savers), (tasks, write, save) => {
        const path = join(folder, fileFor(write(tasks)));
        writeFileSync(path, save(write(tasks)));
        const plan = loadPlan(path);
        expect(plan.tasks).toMatchObject(tasks.map(({ n, title, done }) => ({ id: String(n), title, done })));
        for (const task of plan.tasks) {
          const after = tasks.map((other) => ({ ...other, done: other.done || String(other.n) === task.id }));
          expect(tickedBytes(path, plan, task).toString('latin1')).toBe(
            save(write(after)).toString('latin1'),
          );
        }
      }),
      seeded,
    );
  });

  test.each([
    ['## Task 1: A ✓\n## Task 2: B ##', '## Task 2: B ✓ ##'],
    ['## ~~Task 1: A~~\n## Task 2: B', '## ~~Task 2: B~~'],
    ['## [ ] Task 1: A\n## [ ] Task 2: B', '## [x] Task 2: B'],
    ['**Step 1: A**\ntext\n**Step 2: B**', '**Step 2: B** ✅'],
  ])("%j is ticked in the plan's own way", (text, line) => {
    const ticked = tickTask(text, 'plan.md', { id: '2', title: 'B' });
    expect(ticked.split('\n').at(-1)).toBe(line);
    expect(outline(ticked)).toContain('2✓ B');
  });
});

test('the documents beside a tasks.md belong with it, unless they are too large', () => {
  const world = testWorld();
  world.write({
    'tasks.md': '- [ ] 1. A',
    'notes.md': '- [ ] 1. A',
    'design.md': 'd',
    'proposal.md': 'p',
    'specs/cart/spec.md': 's',
    'requirements.md': 'r'.repeat(400_000),
  });
  const names = (file: string) => loadPlan(file, { cwd: world.path }).documents.map(({ name }) => name);
  expect(names('tasks.md')).toEqual(['design.md', 'proposal.md', 'specs/cart/spec.md']);
  expect(names('notes.md')).toEqual([]);
});

test.each([
  ['Full automated verification', true],
  ['Verify acceptance criteria', true],
  ['Run the full test suite', true],
  ['Checkpoint - Ensure all tests pass', true],
  ['Testing & Validation (manual)', true],
  ['Add input validation', false],
  ['Email verification', false],
  ['Validate addresses', false],
  ['Integration tests', false],
  ['Verify and update the README', false],
])('%s only verifies: %s', (title, expected) => expect(onlyVerifies(title)).toBe(expected));
