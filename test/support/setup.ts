// Runs before every test file.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';

fc.configureGlobal({ seed: 20_260_101 });

// Even a test with no world must not see the developer's credentials, repository or sandboxes.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|CLAUDE|COMPOSE|GEMINI|GIT|GOOGLE|KTRDR|OPENAI)_/.test(name)) delete process.env[name];
}
process.env.KTRDR_HOME = join(tmpdir(), `ktrdr-test-home-${process.pid}`);
