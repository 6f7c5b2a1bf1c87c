import { expect, test } from 'vitest';
import { standaloneNames } from '../../../src/sandbox/files/standalone-containers.ts';

const namesIn = (...scripts: string[]) => standaloneNames(scripts, ['back']).map((entry) => entry.join(' '));

test.each([
  ['docker run --name pg --network bank -p 5432:5432 -d postgres', ['containers pg']],
  [
    'docker run -d \\\n --name="pg" -v data:/var/lib -v $(PWD)/init:/init postgres',
    ['containers pg', 'volumes data'],
  ],
  ['DB ?= pg\nup:\n\tdocker container run --name $(DB) postgres\n', ['containers pg']],
  ['docker run --rm -v cache:/cache node; docker exec pg true', []],
  ['docker run --name $1 postgres', []],
])('%s', (script, names) => expect(namesIn(script)).toEqual(names));

test.each([
  '-v ~/pg:/data',
  '-v $DATA:/data',
  '-v ./../pg:/data',
  '--mount=src=a,dst=/b',
  '$(FLAGS)',
  '-u $(id -u) -v /pg:/data',
])('a container with %s keeps its name, since a second one might run on the same folder', (option) =>
  expect(namesIn(`docker run --name pg ${option} postgres`)).toEqual([]),
);

test('a container that another may look up keeps its name', () => {
  expect(namesIn('docker run --name pg --net n1 postgres', 'docker run --rm --net n1 app')).toEqual([]);
  expect(namesIn('docker run --name pg postgres', 'docker run --link pg:db app')).toEqual([]);
  expect(namesIn('docker run --name pg --network back postgres')).toEqual([]);
});
