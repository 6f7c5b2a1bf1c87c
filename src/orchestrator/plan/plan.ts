/** A milestone's Markdown file, parsed. */
export interface Plan {
  title: string;
  goal: string | null;
  /** Null when the plan names none. */
  branch: string | null;
  /** What the plan says outside its tasks and its scenario. */
  background: string;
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
  /** The heading is struck through or ticked. */
  done: boolean;
}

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
