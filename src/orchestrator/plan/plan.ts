/** A plan's file, parsed. */
export interface Plan {
  /** What a task is in this file. Unset in the copy that a run of an earlier release stored. */
  format?: 'task-headings' | 'numbered-sections' | 'list' | 'task-master' | 'ralph';
  /** Which of the lists in Task Master's file was read. */
  tag?: string;
  title: string;
  goal: string | null;
  /** Null when the plan names none. */
  branch: string | null;
  /** What the plan says outside its tasks and its scenario. */
  background: string;
  /** In the order of the file. */
  tasks: PlanTask[];
  /** The E2E scenario, prose and all. */
  e2e: string | null;
  /** Design documents, as the front matter spells them. */
  documentNames: string[];
  /** What an author should know about how the file was read. */
  warnings: string[];
}

export interface PlanTask {
  id: string;
  title: string;
  body: string;
  /** The plan marks it as finished. */
  done: boolean;
  /** The ids of the tasks that must be done first. */
  dependsOn: string[];
  /** The text of its open checkboxes, subtasks or acceptance criteria. */
  items: string[];
}

/** A plan as a reader finds it, before its ids and dependencies are checked. */
export interface Draft extends Omit<Plan, 'tasks'> {
  tasks: DraftTask[];
}

export interface DraftTask extends Omit<PlanTask, 'dependsOn'> {
  /** Where it is, for errors. A JSON file gives none. */
  line?: number;
  /** Ids, and ranges of ids. Unset when the plan doesn't say. */
  needs?: (string | { from: string; to: string } | typeof PREVIOUS)[];
  /** It is marked `[P]`. */
  parallel?: boolean;
  /** Returns the file's text with this task marked as finished, and with as many lines as before. */
  tick(): string;
}

/** Stands for the task before, among a task's needs. */
export const PREVIOUS = Symbol('previous');

/** A plan with everything that it refers to, so that a run can continue if those files are deleted. */
export interface LoadedPlan extends Plan {
  path: string;
  documents: DesignDocument[];
}

export interface DesignDocument {
  name: string;
  path: string;
  text: string;
}

/** The ids of the review, the E2E scenario and the proof from scratch. No task of a plan can have them. */
export const REVIEW = 'branch-review';
export const SCENARIO = 'E2E-scenario';
export const PROOF = 'from-scratch';
