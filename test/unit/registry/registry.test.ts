import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadCatalog } from '../../../src/sandbox/catalog.ts';
import { listSandboxes } from '../../../src/sandbox/list.ts';
import { openSlots } from '../../../src/sandbox/ports/allocate.ts';
import { entryOf, registryPath, unregister, updateRegistry } from '../../../src/sandbox/record/registry.ts';
import { blankSandbox, type Sandbox } from '../../../src/sandbox/record/sandbox.ts';
import { readRecord, recordPath, saveRecord } from '../../../src/sandbox/record/store.ts';
import type { ProgressEvent } from '../../../src/system/operation.ts';
import { testWorld } from '../../support/index.ts';
import { entriesOf, REGISTRY } from '../../support/state.ts';

function setUp() {
  const world = testWorld().enter();
  const messages: string[] = [];
  const operation = { onEvent: (event: ProgressEvent) => 'message' in event && messages.push(event.message) };
  const commonDir = join(world.path, 'shop', '.git');
  const blank = (name: string): Sandbox => {
    const id = `shop--${name}`;
    const places = { path: join(world.path, id), gitDir: join(commonDir, 'worktrees', id), commonDir };
    return blankSandbox({
      id,
      name,
      project: 'shop',
      ...places,
      mainPath: join(world.path, 'shop'),
      origin: 'created',
    });
  };
  const registered = async () => (await loadCatalog(operation)).registered;
  const add = async (name: string) => {
    const [slot = 0] = openSlots(blank(name), await registered(), 10, 'any');
    const sandbox = { ...blank(name), slot };
    world.write({ [`${sandbox.id}/.env.sandbox`]: `INSTANCE_ID=${sandbox.id}\nSLOT_NUMBER=${slot}\n` });
    await updateRegistry({}, (instances) => (instances[sandbox.id] = entryOf(saveRecord(sandbox))));
    return sandbox;
  };
  const remove = ({ id, path }: Sandbox) => {
    rmSync(path, { recursive: true });
    return unregister(id);
  };
  return { world, messages, operation, registered, add, remove };
}

describe('entries', () => {
  test('there are none without a file', async () => {
    expect(await setUp().registered()).toEqual([]);
  });

  test('one is added, read back and removed, in a private file of version 1 with six fields', async () => {
    const { world, add, remove, registered } = setUp();
    const sandbox = await add('a');
    expect(await registered()).toEqual([sandbox]);
    const entry = {
      instance_id: 'shop--a',
      slot: 1,
      path: sandbox.path,
      created_at: sandbox.createdAt,
      is_worktree: true,
      parent_repo: sandbox.mainPath,
    };
    expect(JSON.parse(world.read(REGISTRY))).toEqual({ version: 1, instances: { 'shop--a': entry } });
    expect(statSync(registryPath()).mode & 0o777).toBe(0o600);
    await remove(sandbox);
    expect(await registered()).toEqual([]);
  });

  test('slots go in order, gaps are filled, and the eleventh is refused', async () => {
    const { add, remove } = setUp();
    const sandboxes: Sandbox[] = [];
    for (const name of 'abcdefghij') sandboxes.push(await add(name));
    expect(sandboxes.map(({ slot }) => slot)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    await expect(add('k')).rejects.toThrow('All 10 sandbox slots are in use');
    await remove(sandboxes[0] as Sandbox);
    expect((await add('k')).slot).toBe(1);
  });

  test('list cleans one whose folder is gone, and keeps its record', async () => {
    const { world, add, operation, messages } = setUp();
    const [gone] = [await add('a'), await add('b')];
    rmSync(gone.path, { recursive: true });
    expect(await listSandboxes(operation)).toMatchObject([{ name: 'b' }]);
    expect(messages).toContain('Cleaned 1 stale entries');
    expect([Object.keys(entriesOf(world)), readRecord(gone.id)]).toEqual([['shop--b'], gone]);
  });

  test('a BOM and CRLF change nothing', async () => {
    const { world, add, registered, messages } = setUp();
    const sandbox = await add('a');
    world.write({ [REGISTRY]: `\uFEFF${world.read(REGISTRY).replaceAll('\n', '\r\n')}` });
    expect([await registered(), messages]).toEqual([[sandbox], []]);
  });

  test("the Python tool's later keys are kept", async () => {
    const { world, add } = setUp();
    const later = { version: 2, local_prod: { path: '/prod' }, slots: { 1: 'x' } };
    world.write({ [REGISTRY]: JSON.stringify({ ...later, instances: {} }) });
    await add('a');
    expect(JSON.parse(world.read(REGISTRY))).toMatchObject(later);
  });
});

describe('damage', () => {
  test.each<[string, (text: string) => string]>([
    ['truncated', (text) => text.slice(0, 90)],
    ['empty', () => ''],
    ['all zeros, as after a power cut', (text) => '\0'.repeat(text.length)],
    ['JSON with a comment', (text) => `// mine\n${text}`],
    ['not an object', () => '[]'],
    ['with a bad entry', (text) => text.replace('"slot": 1', '"slot": "one"')],
    ['with an id that is a path', (text) => text.replace('"shop--a"', '"../a"')],
  ])('a registry that is %s is set aside and rebuilt', async (_, spoil) => {
    const { world, add, remove, registered, messages } = setUp();
    await remove(await add('deleted'));
    const sandboxes = [await add('a'), await add('b')];
    const spoilt = spoil(world.read(REGISTRY));
    world.write({ [REGISTRY]: spoilt });
    expect(await registered()).toEqual(sandboxes);
    expect(messages).toEqual(['The registry was corrupt, and was rebuilt with 2 instances']);
    expect((await world.sh(`cat ${REGISTRY}.corrupt-*`)).stdout).toBe(spoilt);
  });

  test.each([undefined, '{"version": 1, "instances": {}}'])(
    'a registry replaced by %s gets its entries back',
    async (text) => {
      const { world, add, messages } = setUp();
      await add('a');
      if (text) world.write({ [REGISTRY]: text });
      else rmSync(registryPath());
      expect((await add('b')).slot).toBe(2);
      expect(messages).toEqual([expect.stringContaining('missing')]);
    },
  );

  test.each([REGISTRY, 'home/.ktrdr/sandbox/state/shop--a/sandbox.json'])(
    'a newer %s is refused and left untouched',
    async (file) => {
      const { world, add } = setUp();
      await add('a');
      const newer = world.read(file).replace('"version": 1', '"version": 9');
      world.write({ [file]: newer });
      const { status, stderr } = await world.ktrdr(['sandbox', 'destroy', 'a', '--force']);
      expect([status, stderr]).toEqual([1, expect.stringContaining('has format version 9')]);
      expect(world.read(file)).toBe(newer);
    },
  );

  test.each(['{"version": 1, "id"', '{"version": 1}'])(
    'the record %s is set aside and rebuilt',
    async (text) => {
      const { world, add, registered, messages } = setUp();
      const { id, slot, path } = await add('a');
      world.at('/').write({ [recordPath(id)]: text });
      expect(await registered()).toMatchObject([{ id, slot, path }]);
      expect(messages).toEqual([expect.stringContaining('was corrupt')]);
    },
  );
});
