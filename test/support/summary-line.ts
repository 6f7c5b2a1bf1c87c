import type { Reporter } from 'vitest/node';

/**
 * Names each test that can't apply here, with its reason, and ends the output with "N passed, N failed".
 * An error outside any test counts as a failure.
 */
export const summaryLine: Reporter = {
  onTestRunEnd(modules, unhandledErrors) {
    const tests = (state: 'passed' | 'failed' | 'skipped') =>
      modules.flatMap((module) => [...module.children.allTests(state)]);
    for (const test of tests('skipped')) {
      const result = test.result();
      const reason = (result.state === 'skipped' && result.note) || test.meta().skipReason;
      if (reason) console.log(`Skipped "${test.fullName}": ${reason}`);
    }
    const suites = modules.flatMap((module) => [module, ...module.children.allSuites()]);
    const failed =
      tests('failed').length + unhandledErrors.length + suites.filter((s) => s.errors().length).length;
    const skipped = tests('skipped').length ? `, ${tests('skipped').length} skipped` : '';
    console.log(`${tests('passed').length} passed, ${failed} failed${skipped}`);
  },
};
