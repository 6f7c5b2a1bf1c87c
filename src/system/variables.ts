const NAME = /^[A-Za-z_]\w*$/;

// A sandbox's files may be a stranger's, and its variables reach programs on the host.
const STEERS_PROGRAMS =
  /^(PATH|HOME|SHELL|SHELLOPTS|ENV|IFS|CDPATH|TMPDIR|ZDOTDIR|PS\d|PROMPT\w*|EDITOR|VISUAL|PAGER|BROWSER|GCONV_PATH|NODE_(OPTIONS|PATH)|KTRDR_HOME|(HTTPS?|ALL|https?|all)_(PROXY|proxy)|(LD|DYLD|BASH|XDG|SSH|GIT|DOCKER|COMPOSE|BUILDX|BUILDKIT)_\w*)$/;

/** Whether a sandbox may set this environment variable: a valid name that doesn't choose what the host runs. */
export function isSettable(name: string): boolean {
  return NAME.test(name) && !STEERS_PROGRAMS.test(name);
}
