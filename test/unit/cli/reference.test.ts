import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../../../src/cli/program.ts';
import { ROOT } from '../../support/paths.ts';

const PAGE = join(ROOT, 'docs', 'commands.md');
const MARK = '<!-- The rest is what --help prints. To update it: npm run test:unit -- reference --update -->';

function leaves(command) {
  const visible = command
    .createHelp()
    .visibleCommands(command)
    .filter((child) => child.name() !== 'help');
  return visible.length === 0 ? [command] : visible.flatMap(leaves);
}

function helpOf(command) {
  let text = '';
  command.configureOutput({
    writeOut: (part) => (text += part),
    getOutHelpWidth: () => 110,
    getOutHasColors: () => false,
  });
  command.outputHelp();
  return text;
}

const fullName = (command) =>
  command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();

test('the command reference is what --help prints', async () => {
  const [introduction] = readFileSync(PAGE, 'utf8').split(MARK);
  const sections = leaves(buildProgram()).map(
    (command) => `### ${fullName(command)}\n\n\`\`\`\n${helpOf(command)}\`\`\`\n`,
  );
  await expect(`${introduction}${MARK}\n\n${sections.join('\n')}`).toMatchFileSnapshot(PAGE);
});

test('every command has an example of itself', () => {
  for (const command of leaves(buildProgram())) {
    expect(helpOf(command).split('Examples:')[1]).toContain(fullName(command));
  }
});
