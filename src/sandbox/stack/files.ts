// Writes what a planned stack means for the sandbox's folder: `.env.sandbox`, the block in `.env`, and the rewritten files.
import { relative } from 'node:path';
import type { Settings } from '../../project/settings.ts';
import { allEnded, type Operation } from '../../system/operation.ts';
import { writeDotenvBlock, writeEnvFile } from '../files/env-file.ts';
import { kindOf } from '../files/filter/rules.ts';
import { rulesFor } from '../files/rewrite-rules.ts';
import { prepareRewriter } from '../files/rewritten.ts';
import { searchConfiguration, searchSources, sourceFindings } from '../files/source-addresses.ts';
import type { Finding } from '../overlay/draft.ts';
import { allPorts, type Sandbox } from '../record/sandbox.ts';
import { allRecords, saveRecord } from '../record/store.ts';
import { writableDotenvs } from './plain-compose.ts';
import type { ResolvedCompose } from './resolve.ts';

export interface StackFiles {
  /** `source` is absent under the preset while the Compose files can't be read. */
  write: (planned: Sandbox, source?: ResolvedCompose) => Promise<WrittenFiles>;
}

interface WrittenFiles {
  sandbox: Sandbox;
  findings: Finding[];
  /** Whether an env file changed, which Compose may read. */
  edited: boolean;
}

/** Does all that needs no model. `known` has the ports that the sandbox had so far. */
export async function openStackFiles(
  known: Sandbox,
  settings: Settings,
  options: Operation & { searchSources: boolean },
): Promise<StackFiles> {
  const preparing = prepareRewriter(known, settings, options);
  const [rewriter, dotenvs, matches] = await allEnded([
    preparing,
    // A link has become a file by then.
    preparing.then(() => writableDotenvs(known)),
    options.searchSources ? searchSources(known) : searchConfiguration(known),
  ]);
  // Files that were copied from a main checkout which is itself a sandbox have that one's ports.
  const source = known.slot === 0 ? allRecords().find(({ path }) => path === known.mainPath) : undefined;
  const previous = allPorts(source ?? known);
  const withAddresses = matches.map(({ path }) => path);

  return {
    async write(planned, resolved) {
      const { model, words, requests } = resolved ?? {};
      writeEnvFile(planned);
      const rules = rulesFor({
        ...rewriter,
        sandbox: planned,
        share: settings.share,
        model,
        words,
        requests,
      });
      const { sandbox, findings, changed } = await rewriter.rewrite(planned, rules, {
        previous,
        withAddresses,
      });
      for (const file of dotenvs) {
        const block = rules.blocks[relative(sandbox.path, file)];
        if (block) writeDotenvBlock(file, block);
      }
      return {
        sandbox: saveRecord(sandbox),
        findings: [
          ...findings,
          ...(options.searchSources ? sourceFindings(matches, rules, rewriter.originalText) : []),
        ],
        edited: changed.some((path) => kindOf(path) === 'env'),
      };
    },
  };
}
