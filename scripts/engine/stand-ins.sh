# Local stand-ins for the public images, made from Debian's packages and this machine's Node.js.
# They are built once into an image store: a Docker data folder that every later engine starts from.

DEBIAN_PACKAGES=ca-certificates,curl,git,make,postgresql,procps,python3

# Sets $store. Its name is a digest of what went into it, so a change makes a new one.
find_image_store() {
  local suite
  suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
  debian=$cache/debian-$(digest <<<"$suite $DEBIAN_PACKAGES").tar
  store=$cache/store-$({ echo "$debian"; dockerd --version; node --version; cat "$parts"/images/{build,*/*}; } | digest)
  [[ ! -d $store ]] || return 0
  [[ -f $debian ]] || step "Making a Debian base image, which takes a minute or two" pack_debian "$suite"
  step "Building the stand-in images" with_daemon "$work/store" '' "$parts/images/build" "$debian"
  mv "$work/store" "$store"
}

digest() { sha256sum | cut -c1-12; }

pack_debian() {
  local root=$work/debian mirror
  mirror=$(debian_mirror "$1")
  [[ -n $mirror ]] || { apt-get update -qq && mirror=$(debian_mirror "$1"); }
  # In its own namespaces, so that no mount or server outlives it.
  unshare --mount --pid --fork --kill-child \
    debootstrap --variant=minbase --include="$DEBIAN_PACKAGES" "$1" "$root" "$mirror"
  rm -rf "$root"/var/{cache/apt/archives/*.deb,lib/apt/lists/*,lib/postgresql/*} "$root"/usr/share/{doc,man,locale}/*
  tar -C "$root" -cf "$work/debian.tar" .
  mv "$work/debian.tar" "$debian"
}

debian_mirror() {
  apt-get indextargets --format '$(REPO_URI)' "Codename: $1" 'Origin: Debian' | sed -n 1p
}
