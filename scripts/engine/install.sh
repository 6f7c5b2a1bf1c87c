# The private engines' programs. Debian's stable release has an old Docker, so the current engines
# come in a system of their own: a small installation of Debian testing. Compose comes from conda-forge.

SYSTEM_SUITE=forky
SYSTEM_PACKAGES=(
  docker.io docker-cli docker-buildx docker-compose iproute2 iptables nftables
  rootlesskit slirp4netns uidmap
  podman aardvark-dns catatonit netavark passt
  ca-certificates git procps tmux "${TEST_PROGRAMS[@]}"
)

# Runs a slow set-up step, showing its output only if it fails.
step() {
  say "$1 (first use only)"
  attempt "${@:2}" >"$cache/setup.log" 2>&1 </dev/null
  ((status == 0)) || { tail -n 20 "$cache/setup.log" >&2; fail "that failed. The whole output is in $cache/setup.log"; }
}

# Runs a function up to its first error, and sets $status. Under `if` or `||`, bash would go on after an error.
attempt() {
  set +e
  (set -e && "$@")
  status=$?
  set -e
}

digest() { sha256sum | cut -c1-12; }

# What it takes to make the system and the stand-in images. The other busybox needs libraries, which its image won't have.
install_bootstrap_tools() {
  dpkg -s debootstrap busybox-static >/dev/null 2>&1 ||
    step "Installing debootstrap and busybox from Debian" apt_install debootstrap busybox-static
}

# Sets $system to the system's root folder.
find_system() {
  system=$cache/system-$(digest <<<"$SYSTEM_SUITE ${SYSTEM_PACKAGES[*]}")
  [[ -d $system ]] || step "Installing a current Docker from Debian testing, which takes a few minutes" install_system
}

install_system() {
  local root=$work/system
  bootstrap_debian "$SYSTEM_SUITE" "$root"
  cp /etc/hosts "$root/etc/"
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # start no services
  DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --kill-child --root "$root" --mount-proc \
    apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "${SYSTEM_PACKAGES[@]}"
  chroot "$root" apt-get clean
  chroot "$root" useradd --uid 1000 --groups docker --home-dir /var/engine/home --no-create-home dev
  mv "$root" "$system"
}

# bootstrap_debian SUITE FOLDER [OPTION...]
bootstrap_debian() {
  [[ -n $(debian_mirror) ]] || apt-get update -qq
  # In its own namespaces, so that no mount or server outlives it. All suites share the script of sid,
  # and an older debootstrap doesn't know a newer suite's name.
  unshare --mount --pid --fork --kill-child \
    debootstrap --variant=minbase "${@:3}" "$1" "$2" "$(debian_mirror)" /usr/share/debootstrap/scripts/sid
}

debian_mirror() {
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

install_host_engine() {
  local tool
  for tool in docker dockerd iptables ip; do
    command -v "$tool" >/dev/null || { step "Installing Docker from Debian" install_host_packages; return; }
  done
}

install_host_packages() {
  # Debian's packages would displace an engine from elsewhere.
  if command -v dockerd >/dev/null; then
    apt_install iptables iproute2
  else
    apt_install iptables iproute2 docker.io
    # Since Debian 13, the client is a package of its own.
    command -v docker >/dev/null || apt_install docker-cli
  fi
}

# Sets $compose to the path of the Compose program, or to nothing for the system's own.
find_compose() {
  local version=${COMPOSE_VERSION:-}
  compose=
  if [[ -z $version ]]; then
    [[ $engine == current || $engine == host ]] || return 0
    version=5.5.1
  fi
  compose=$cache/compose-$version/bin/docker-compose
  [[ ! -x $compose ]] || return 0
  if command -v micromamba >/dev/null; then
    rm -rf "$cache/compose-$version"
    step "Installing Compose $version from conda-forge" \
      micromamba create -y -q -p "$cache/compose-$version" -c conda-forge "docker-compose=$version"
    return
  fi
  [[ -z ${COMPOSE_VERSION:-} ]] || fail "Compose $version needs micromamba." "Install micromamba, which gets it from conda-forge."
  [[ -z $system ]] || { compose= && return; }
  for compose in {"${DOCKER_CONFIG:-$HOME/.docker}",/usr{/local,}/lib{,exec}/docker}/cli-plugins/docker-compose \
    "$(command -v docker-compose)"; do
    compose_is_recent "$compose" && return
  done
  fail "Docker Compose 2.26 or later was not found." \
    "Install it (https://docs.docker.com/compose/install/), or install micromamba, which gets it from conda-forge."
}
