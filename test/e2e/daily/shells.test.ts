import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { basePort, ROOT, testWorld, webService } from '../../support/index.ts';

const README = readFileSync(join(ROOT, 'README.md'), 'utf8');

test.each([
  ['bash', 'bash --norc', '$?'],
  ['zsh', 'zsh -f', '$?'],
  ['fish', 'fish --no-config', '$status'],
])("the README's first steps, in %s", async (name, shell, status) => {
  // The server listens only after a second, so that the gate has something to show.
  const command = ['sh', '-c', 'sleep 1; exec httpd -f -p 80 -h /www'];
  const project = await testWorld().project(
    { 'compose.yaml': { services: { web: webService(basePort(), { command }) } } },
    "my 'app'",
  );
  await project.git('branch', 'fix/typo');
  const session = project.onTerminal(shell);
  let count = 0;
  /** Types a line, and returns its exit status and the shell's folder after it. */
  const enter = async (line, question?, answer?) => {
    const mark = new RegExp(`step${++count}:(\\d+):(.*):end`);
    session.type(`${line}; echo step${count}:${status}":$PWD":end\n`);
    if (question) await session.waitFor(question).then(() => session.type(`${answer}\n`));
    await session.waitFor(mark, 90_000);
    return mark.exec(session.output).slice(1);
  };

  const setUp = new RegExp(`^(.*shell-init ${name}.*?) +#`, 'm').exec(README)[1];
  expect(await enter(setUp)).toEqual(['0', project.path]);
  const [code, feature] = await enter('ktrdr switch my-feature');
  expect([code, feature]).toEqual(['0', expect.stringMatching(/--my-feature$/)]);
  expect(session.output).toMatch(
    /[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏] \d+s web: starting[^]*✓ web: ready[^]*Created sandbox my-feature \(running\)/,
  );
  expect(await enter('ktrdr exec web ls -h /www/none')).toEqual(['1', feature]);
  expect(await enter('ktrdr switch main')).toEqual(['0', project.path]);
  expect(await enter('ktrdr switch -')).toEqual(['0', feature]);
  expect(await enter('ktrdr switch pr:1')).toEqual(['2', feature]);
  expect(await enter('ktrdr switch --no-up fix/t\t')).toEqual(['0', expect.stringMatching(/--fix-typo$/)]);
  expect(await enter('ktrdr switch', 'a number or a name', 'my-feature')).toEqual(['0', feature]);
  expect(await enter('ktrdr sandbox destroy', '[y/N]', 'y')).toEqual(['0', project.path]);
  await session.killGroup();
});
