import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadPlan } from '../../../src/orchestrator/plan/load.ts';
import { parsePlan } from '../../../src/orchestrator/plan/parse.ts';
import { testWorld } from '../../support/index.ts';

const parse = (...lines: string[]) => parsePlan(lines.join('\n'), 'plan.md');
const ids = (...lines: string[]) => parse(...lines).tasks.map((task) => task.id);

describe('task headings', () => {
  test.each([
    ['## Task 1: Add it', '1', 'Add it', false],
    ['### TASK 1.10 - Add it', '1.10', 'Add it', false],
    ['#### task 4.1b — Add it ##', '4.1b', 'Add it', false],
    ['### Task 3b.1. Add it', '3b.1', 'Add it', false],
    ['### Task 4.5.1 Add it', '4.5.1', 'Add it', false],
    ['### **Task 2:** Add it', '2', 'Add it', false],
    ['### Task 7', '7', 'Task 7', false],
    ['### Task 1: --force for `down`', '1', '--force for `down`', false],
    ['### Task 1: Show ✓ beside each service', '1', 'Show ✓ beside each service', false],
    ['### Task 1: Show ✓ (green) in lists', '1', 'Show ✓ (green) in lists', false],
    ['### Task 1: ~~Redis~~ Valkey cache', '1', '~~Redis~~ Valkey cache', false],
    ['### [ ] Task 1: Add it', '1', 'Add it', false],
    ['### ~~Task 1: Add it~~', '1', 'Add it', true],
    ['### ~~Task 1~~: Add it', '1', 'Add it', true],
    ['### Task 1: ~~Add it~~ (moved)', '1', 'Add it (moved)', true],
    ['### ✅ Task 1: Add it', '1', 'Add it', true],
    ['### [x] Task 1: Add it', '1', 'Add it', true],
    ['### Task 1: [x] Add it', '1', 'Add it', true],
    ['### Task 1 ✔️: Add it', '1', 'Add it', true],
    ['### Task 1: Add it ✅ COMPLETE', '1', 'Add it', true],
    ['### Task 1: Add it ✅ **Implemented**', '1', 'Add it', true],
    ['### Task 1: Add it - ✅ (PR #12)', '1', 'Add it', true],
    ['### Task 1: ~~Add it~~ REMOVED', '1', 'Add it REMOVED', true],
  ])('%s', (heading, id, title, done) => {
    expect(parse(heading).tasks).toMatchObject([{ id, title, done, body: '' }]);
  });

  test.each([
    '## Tasks',
    '## Task list',
    '## Task Summary:',
    '    ### Task 9',
    '## Notes on task 9',
    '**Task 9 of the last plan** did this',
    '**Task 1.2:** a part of it',
    '### Step 2: a part of it',
    '## Phase 2',
  ])('%s is no task', (line) => expect(ids('## Task 1', '', line)).toEqual(['1']));

  test.each([
    '##Task 2: B',
    '##\u00a0Task 2: B',
    '# Task 2 - B',
    '##### Task 2: B',
    '## Task-2: B',
    '## 2. Task: B',
    '## 2. Task 2: B',
    '## Task Two: B',
    '## Task: B',
    '## [WIP] Task 2: B',
    '## Phase 2 - Task 2: B',
    '## Step 2: B',
    '**Task 2: B**',
    'Task 2: B\n---',
  ])('%j is refused, so that no work is lost in silence', (line) =>
    expect(() => parse('# Plan', '## Task 1: A', '', line, 'Two.', '## Task 3: C')).toThrow(
      'line 4 looks like a task',
    ),
  );

  test('a level 1 heading after a task is no title', () => {
    expect(parse('## Task 1', '# Appendix')).toMatchObject({ title: 'plan', background: '# Appendix' });
  });

  test('a body holds its subheadings and checkboxes, and ends at the next section', () => {
    const plan = parse(
      '### Task 1: A',
      '- [x] one',
      '#### Notes',
      'two',
      '',
      '---',
      '',
      '## Checklist',
      'three',
    );
    expect(plan.tasks).toMatchObject([
      { id: '1', title: 'A', body: '- [x] one\n#### Notes\ntwo', done: true },
    ]);
    expect(plan.background).toBe('## Checklist\nthree');
  });

  test('no tasks, or a repeated id, is an error', () => {
    expect(() => parse('# Plan')).toThrow('plan.md has no tasks');
    expect(() => parse('```', '## Task 1')).toThrow('line 1 never ends');
    expect(() => parse('## Task 1', '## Task 2', '## Task 1')).toThrow('task 1 twice, on lines 1 and 3');
  });
});

describe('fences', () => {
  test.each([
    ['a plain fence', ['```', '## Task 9', '```']],
    ['tildes around backticks', ['~~~', '```', '## Task 9', '~~~']],
    ['a longer fence around a shorter', ['````md', '```', '## Task 9', '````']],
    ['a nested fence', ['```markdown', '```bash', 'ls', '```', '## Task 9', '```']],
    ['a tagged fence that is only content', ['```markdown', '```bash', '## Task 9', '```']],
    ['a fence in a list item', ['1. ```sh', '   ## Task 9', '   ```']],
    ['an indented fence in a docstring', ['```python', '    ```', '## Task 9', '```']],
    ['inline code', ['```a``` and more']],
    ['a comment', ['<!--', '## Task 9', '-->']],
  ])('%s', (_, lines) => {
    expect(ids('## Task 1', ...lines, '## Task 2')).toEqual(['1', '2']);
  });

  test('one that never ends is a warning, or an error if it hides a task', () => {
    expect(() => parse('## Task 1', '```', '## Task 2')).toThrow('line 3 is inside the code fence');
    expect(parse('## Task 1', '```', '## Notes').warnings).toEqual([
      expect.stringContaining('line 2 never ends'),
    ]);
  });
});

describe('fields', () => {
  test.each([
    ['**Branch:** `feature/x`', 'feature/x'],
    ['**Branch**: feature/x', 'feature/x'],
    ['- **branch:** `feature/x` (from `main`)', 'feature/x'],
    ['**Branch:** feature/x (from main)', 'feature/x'],
    ['**Branch:** Same as the last milestone', null],
    ['**Branch:** Cut one from `main`', null],
    ['**Branch:** TBD', null],
    ['**Branch:** `feature/<name>`', null],
    ['**Branch:** `--force`', null],
    ['**Branch:**\n**Goal:** x', null],
  ])('%s', (line, branch) => expect(parse(line, '## Task 1').branch).toBe(branch));

  test("a task's own fields are not the plan's", () => {
    expect(parse('## Task 1', '**Goal:** no', '**Branch:** no')).toMatchObject({
      goal: null,
      branch: null,
      title: 'plan',
    });
  });

  test('a goal runs to the end of its paragraph', () => {
    expect(parse('**Goal**:', 'One', 'two.', '', 'Not this.', '## Task 1').goal).toBe('One\ntwo.');
  });

  test('front matter names documents, and a leading rule is none', () => {
    const plan = parse(
      '---',
      'design: ../D.md#api',
      'see: [a.md, b.md]',
      'status: draft',
      'more: { api: c.md, owner: me }',
      '---',
      '## Task 1',
    );
    expect(plan.documentNames).toEqual(['../D.md', 'a.md', 'b.md', 'c.md']);
    expect(ids('---', '## Task 1', 'note: x', '---', '## Task 2')).toEqual(['1', '2']);
    expect(parse('---', 'design: [', '---', '## Task 1').warnings).toHaveLength(1);
  });
});

describe('the E2E section', () => {
  test.each([
    [['## E2E Test Scenario', 'prose', '```', '# step', '```', '## Task 1'], 'prose\n```\n# step\n```'],
    [
      ['### Task 1', '### End-to-end validation', 'prose', '#### Steps', 'go', '## Other'],
      'prose\n#### Steps\ngo',
    ],
    [['## E2E Validation', 'prose', '### Task 1', 'body'], 'prose'],
    [['## Task 1', '### E2E Test', 'prose'], 'prose'],
    [['## Task 1', '### E2E Test', 'own', '## Task 2', '### E2E Test', 'own'], null],
    [['## Task 1: Write the E2E test', 'body'], null],
    [['## Why E2E is slow', 'prose', '## Task 1'], null],
    [['## E2E Test', '', '## Task 1'], null],
  ])('%j', (lines, e2e) => expect(parse(...lines).e2e).toBe(e2e));
});

describe('properties', () => {
  const seeded = { seed: 6, numRuns: 150 };
  const words = fc.stringMatching(/^[A-Za-z]{1,8}( [a-z]{1,8}){0,3}$/);
  const block = fc.oneof(
    words,
    fc.constantFrom(
      '- [ ] Task 99: a box',
      '```\n## Task 99: code\n```',
      '```md\n```sh\n# ls\n```\n### Task 99: nested\n```',
      '~~~\n## E2E Test\n~~~',
      '##### Notes',
    ),
  );
  const task = fc.record({
    id: fc.stringMatching(/^[1-8][0-9]?[ab]?(\.[0-9]{1,2}[ab]?){0,2}$/),
    title: words,
    body: fc.array(block, { maxLength: 4 }).map((blocks) => blocks.join('\n\n')),
    done: fc.boolean(),
    level: fc.integer({ min: 2, max: 4 }),
    word: fc.constantFrom('Task', 'TASK', 'task'),
  });
  const plans = fc.uniqueArray(task, { minLength: 1, selector: ({ id }) => id }).map((tasks) => ({
    tasks: tasks.map(({ id, title, body, done }) => ({ id, title, body, done })),
    markdown: tasks
      .map(
        ({ id, title, body, done, level, word }) =>
          `${'#'.repeat(level)} ${done ? '~~' : ''}${word} ${id}: ${title}${done ? '~~' : ''}\n\n${body}\n`,
      )
      .join('\n'),
  }));

  test('a written plan reads back as its tasks, in order', () => {
    fc.assert(
      fc.property(plans, ({ tasks, markdown }) => {
        expect(parse(markdown).tasks).toMatchObject(tasks);
      }),
      seeded,
    );
  });

  test('CRLF, a BOM and UTF-16 change nothing, and other encodings are refused', () => {
    const path = join(testWorld().path, 'plan.md');
    const load = (text: string, encoding: BufferEncoding) => {
      writeFileSync(path, text, encoding);
      return loadPlan(path);
    };
    fc.assert(
      fc.property(plans, fc.constantFrom('utf8', 'utf16le'), ({ markdown }, encoding) => {
        expect(load(`\uFEFF${markdown.replaceAll('\n', '\r\n')}`, encoding)).toEqual(load(markdown, 'utf8'));
      }),
      seeded,
    );
    expect(() => load('## Task 1: Café', 'latin1')).toThrow('plan.md is not valid UTF-8');
  });

  test('any text gives a plan with distinct ids, or an error of ours', () => {
    const piece = fc.oneof(
      fc.string(),
      fc.constantFrom(
        '\n',
        '\n## Task ',
        '1',
        '\n```',
        '\n---\n',
        'a: ',
        '**Branch:**',
        '~~',
        '<!--',
        '\n- [ ] ',
        '\n## Phase ',
        '\n**Depends on:** ',
      ),
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), (pieces) => {
        try {
          const found = ids(pieces.join(''));
          return found.length > 0 && new Set(found).size === found.length;
        } catch (error) {
          return error instanceof Error && error.name === 'KtrdrError';
        }
      }),
      seeded,
    );
  });

  // At this size, a parser that is quadratic in any of them would never finish.
  test.each([
    ' ',
    '#',
    '`',
    '~',
    '*',
    '.1',
    '✓ ',
    '✓(',
    '~~a',
    '\n```a',
    '\n**Goal:**',
    '\n## E2E Test',
    '\n<!--',
    '\n- [ ] a',
    '- ',
    '\n**Step 1:',
  ])('half a megabyte of %j', (unit) => {
    const many = unit.repeat(500_000 / unit.length);
    expect(ids('## Task 0', `## Task 1${many}!`, '# Title', `**Branch:** a${many}!`, many)[0]).toBe('0');
  });
});

describe('ktrdr orchestrator plan', () => {
  const markdown = [
    '---',
    'design: D.md',
    'architecture: docs/A.md',
    'spec: gone.md',
    'notes: out.md',
    '---',
    '# Shop',
    '## ~~Task 1: Old~~',
    '## Task 2: New',
  ].join('\n');

  test('shows what would run, and finds documents beside the plan and in the root', async () => {
    const world = testWorld();
    const project = await world.project({ 'plans/p.md': markdown, 'plans/D.md': 'd', 'docs/A.md': 'a' });
    world.write({ 'private.md': 'not for an agent' });
    symlinkSync(join(world.path, 'private.md'), join(project.path, 'out.md'));

    const { json, stderr } = await project.ktrdrOk(['orchestrator', 'plan', 'plans/p.md', '--json']);
    expect(json).toMatchObject({
      title: 'Shop',
      branch: null,
      tasks: [{ id: '2', title: 'New', dependsOn: [], items: [] }],
      done: [{ id: '1', title: 'Old' }],
      e2e: null,
      documents: [join(project.path, 'plans/D.md'), join(project.path, 'docs/A.md')],
    });
    expect(stderr).toContain('gone.md is left out');
    expect(stderr).toContain('out.md is left out: it is outside the repository');
  });

  test('a finished plan is nothing to do, alone or among others', async () => {
    const project = await testWorld().project({ 'a.md': '- [x] Old', 'b.md': '## ✅ Task 1' });
    const { stdout } = await project.ktrdrOk(['orchestrator', 'run', 'a.md']);
    expect(stdout).toContain('Nothing to do');
    const { json } = await project.ktrdrOk(['orchestrator', 'run', 'a.md', 'b.md', '--json']);
    expect(json).toMatchObject([0, 1].map(() => ({ id: null, status: 'completed', tasks: [] })));
  });

  test('a missing file is an error with a next step', async () => {
    const result = await testWorld().ktrdr(['orchestrator', 'plan', 'nope.md', '--json']);
    expect(result.status).toBe(1);
    expect(result.json).toMatchObject({ error: { code: 'plan-missing' } });
  });
});
