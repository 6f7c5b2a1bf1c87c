# What the parts of scripts/with-engine share. macOS runs this too, so it keeps to bash 3.2.

# Every image that the example and the tests name. See also test/support/compose.ts.
IMAGES=(busybox:1.37 node:22-bookworm-slim node:22-bookworm postgres:17)
# What the tests run besides Node.js, git and Docker. Each is also the name of its Debian package.
TEST_PROGRAMS=(chromium curl fish git-crypt make python3 zsh)

say() { printf '%s\n' "$@" >&2; }

fail() {
  say "Error: $1" "${@:2}"
  exit 125
}

# Adds variables to the command's environment. It gets no others, so no API key reaches it by accident.
kept=(LANG=C.UTF-8)
keep() {
  local name
  for name in "$@"; do
    [[ -z ${!name+set} ]] || kept+=("$name=${!name}")
  done
}
keep TERM CI NO_COLOR FORCE_COLOR ${KEEP:-}

# Takes the words that run Compose. Some builds call their version "dev", and those are recent.
compose_is_recent() {
  local version
  version=$("$@" version --short 2>/dev/null) || return 1
  [[ $version =~ ^v?([0-9]+)\.([0-9]+) ]] || return 0
  ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= 2026))
}

is_root_on_debian() { [[ $EUID == 0 && -f /etc/debian_version ]]; }

apt_install() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

install_test_programs() {
  local program missing=()
  for program in "${TEST_PROGRAMS[@]}"; do
    command -v "$program" >/dev/null || missing+=("$program")
  done
  ((${#missing[@]})) || return 0
  if is_root_on_debian; then
    say "Installing ${missing[*]} from Debian"
    apt_install "${missing[@]}" >/dev/null </dev/null
  else
    say "Warning: not on your PATH: ${missing[*]}. Install them, or the tests that run them fail."
  fi
}
