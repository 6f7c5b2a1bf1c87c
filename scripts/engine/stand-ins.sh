# Local stand-ins for the public images, made from Debian's packages and this machine's Node.js.
# They are built once into an image store: an engine's data folder, which each later run starts from.

DEBIAN_PACKAGES=ca-certificates,curl,git,make,postgresql,procps,python3

# Sets $store. Its name is a digest of what went into it, so a change makes a new one.
find_image_store() {
  local suite debian
  suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
  debian=$cache/debian-$(digest <<<"$suite $DEBIAN_PACKAGES").tar
  store=$cache/store-$engine-$({
    echo "${debian##*/} ${system##*/}" && node --version && cat "$parts"/images/{build,*/*}
    [[ -n $system ]] || dockerd --version
  } | digest)
  [[ ! -d $store ]] || return 0
  [[ -f $debian ]] || step "Making a Debian base image, which takes a minute or two" pack_debian "$suite"
  step "Building the stand-in images" build_store
}

build_store() {
  ln "$debian" "$work/tmp/debian.tar" && cp /bin/busybox "$work/tmp/"
  AS_ROOT=1 with_daemon "$parts/images/build"
  rm "$work"/tmp/{debian.tar,busybox}
  mv "$work/data" "$store"
}

# Loading the images would take many seconds at each start. No engine changes a layer or a blob,
# so hard links will do for those, and only the small files that index them are copied.
clone_store() {
  cp -al "$store" "$work/data"
  (cd "$store" && find . -type d \( -name diff -o -name fs -o -name blobs \) -prune -o -type f -print0 |
    xargs -0 cp -a --parents --remove-destination -t "$work/data")
}

pack_debian() {
  local root=$work/debian
  bootstrap_debian "$1" "$root" --include="$DEBIAN_PACKAGES"
  rm -rf "$root"/var/{cache/apt/archives/*.deb,lib/apt/lists/*,lib/postgresql/*} "$root"/usr/share/{doc,man,locale}/*
  tar -C "$root" -cf "$work/debian.tar" .
  mv "$work/debian.tar" "$debian"
}
