// Our own plans, and those of superpowers and ralphex: a task is a `Task N` heading.
import { parseTaskHeading } from './labels.ts';
import type { Line } from './outline.ts';
import { type Sections, splitSections } from './sections.ts';
import { isScenarioHeading } from './vocabulary.ts';

export function readTaskHeadings(lines: Line[]): Sections | undefined {
  const starts = lines.flatMap((line) => {
    const label = line.heading && parseTaskHeading(line.heading);
    return label ? { ...label, line } : [];
  });
  const last = starts.at(-1);
  if (!last) return undefined;
  // An E2E heading under a task is that task's own, unless it is the only one and no task follows it.
  const [scenario, another] = lines.filter(
    ({ heading }) => heading && isScenarioHeading(heading) && !parseTaskHeading(heading),
  );
  const closes = scenario && !another && scenario.number > last.line.number;
  return splitSections(lines, starts, closes ? scenario : undefined);
}
