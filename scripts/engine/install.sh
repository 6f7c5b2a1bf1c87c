# The private engine's programs: Docker from Debian, Compose from conda-forge.

install_engine() {
  local tool
  for tool in docker dockerd iptables ip debootstrap; do
    command -v "$tool" >/dev/null || { step "Installing Docker from Debian" install_packages; return; }
  done
  # The busybox of the other package needs libraries, which its image won't have.
  dpkg -s busybox-static >/dev/null 2>&1 || step "Installing busybox from Debian" install_packages
}

install_packages() {
  # Since Debian 13, the client is a package of its own.
  local packages=(docker.io iptables iproute2 debootstrap busybox-static)
  apt-get update -qq
  [[ -z $(apt-cache search --names-only '^docker-cli$') ]] || packages+=(docker-cli)
  # Debian's packages would displace an engine from elsewhere.
  ! command -v dockerd >/dev/null || packages=(iptables iproute2 debootstrap busybox-static)
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
}

# Sets $compose to the path of the Compose program.
find_compose() {
  local version=${COMPOSE_VERSION:-5.5.1}
  compose=$cache/compose-$version/bin/docker-compose
  [[ ! -x $compose ]] || return 0
  if command -v micromamba >/dev/null; then
    rm -rf "$cache/compose-$version"
    step "Installing Compose $version from conda-forge" \
      micromamba create -y -q -p "$cache/compose-$version" -c conda-forge "docker-compose=$version"
    return
  fi
  [[ -z ${COMPOSE_VERSION:-} ]] || fail "COMPOSE_VERSION needs micromamba." "Install micromamba, or unset COMPOSE_VERSION."
  for compose in {"${DOCKER_CONFIG:-$HOME/.docker}",/usr{/local,}/lib{,exec}/docker}/cli-plugins/docker-compose \
    "$(command -v docker-compose)"; do
    compose_is_recent "$compose" && return
  done
  fail "Docker Compose 2.26 or later was not found." \
    "Install it (https://docs.docker.com/compose/install/), or install micromamba, which gets it from conda-forge."
}
