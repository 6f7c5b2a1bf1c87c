import type { Reporter } from 'vitest/node';

/** Ends the output with "N passed, N failed". An error outside any test counts as a failure. */
export const summaryLine: Reporter = {
  onTestRunEnd(modules, unhandledErrors) {
    const count = (state: 'passed' | 'failed' | 'skipped') =>
      modules.flatMap((module) => [...module.children.allTests(state)]).length;
    const suites = modules.flatMap((module) => [module, ...module.children.allSuites()]);
    const failed = count('failed') + unhandledErrors.length + suites.filter((s) => s.errors().length).length;
    const skipped = count('skipped') ? `, ${count('skipped')} skipped` : '';
    console.log(`${count('passed')} passed, ${failed} failed${skipped}`);
  },
};
