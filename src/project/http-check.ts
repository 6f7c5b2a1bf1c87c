/** A request that must succeed before a service counts as ready. */
export interface HttpCheck {
  service: string;
  /** The variable of the port to ask. Default: the service's first. */
  variable?: string;
  path: string;
  /** Says what is still wrong with a 2xx answer, if anything. */
  fault?: (body: string) => string | undefined;
  /** A 404 skips the check, with a notice. */
  optional?: boolean;
}
