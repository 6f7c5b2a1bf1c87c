import type { Label } from './labels.ts';
import type { Line } from './outline.ts';
import { isScenarioHeading } from './vocabulary.ts';

/** Where a reader has found a task. */
export interface TaskStart extends Label {
  line: Line;
  /** Where it ends, if that is before the next task or heading. */
  lastLine?: number;
}

export interface TaskSection extends TaskStart {
  /** The lines after its first. */
  lines: Line[];
}

export interface Sections {
  title?: Line;
  tasks: TaskSection[];
  scenario: Line[];
  background: Line[];
  /** Headings that are numbered with the tasks, but have no checkboxes where those do. */
  passedOver?: Line[];
}

/**
 * Assigns each line to a task, the scenario or the background. A section ends at a heading no deeper than its own.
 * `closing` is an E2E heading that starts the scenario although it is inside a task.
 */
export function splitSections(lines: Line[], starts: TaskStart[], closing?: Line): Sections {
  const sections: Sections = { tasks: [], scenario: [], background: [] };
  const startAt = new Map(starts.map((start) => [start.line, start]));
  let open: { level: number; lines: Line[]; lastLine?: number } | undefined;

  for (const line of lines) {
    const { heading } = line;
    const start = startAt.get(line);
    if (open && ((heading && heading.level <= open.level) || line.number > (open.lastLine ?? Infinity)))
      open = undefined;
    if (start) {
      const task = { ...start, lines: [] };
      sections.tasks.push(task);
      open = task;
    } else if (heading && isScenarioHeading(heading) && (!open || line === closing)) {
      open = { level: heading.level, lines: sections.scenario };
    } else if (heading?.level === 1 && !sections.title && sections.tasks.length === 0) {
      sections.title = line;
    } else {
      (open?.lines ?? sections.background).push(line);
    }
  }
  return sections;
}

/** The text of a section, without the blank lines and rules that set it apart from its neighbours. */
export function textOf(lines: Line[]): string {
  const hasContent = ({ text }: Line) => !/^(-{3,}|\*{3,}|_{3,}|)$/.test(text.trim());
  const content = lines.slice(Math.max(0, lines.findIndex(hasContent)), lines.findLastIndex(hasContent) + 1);
  return content.map((line) => line.text).join('\n');
}

export function checkboxesIn(lines: Line[]): Line[] {
  return lines.filter((line) => line.item?.box);
}

export function isOpenCheckbox(line: Line): boolean {
  return line.item?.box === 'open';
}
