export interface BindMount {
  source: string;
  target: string;
  writable?: boolean;
}

/** The flag's value is a line of CSV, and a path may hold a comma or a quote. */
export function mountFlag({ source, target, writable }: BindMount): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(writable ? [] : ['readonly'])];
  return `--mount=${fields.map((field) => `"${field.replaceAll('"', '""')}"`).join(',')}`;
}
