# The private cluster's programs and images. No registry is used: the worker's image is a stand-in with the
# programs of src/remote/cluster/Dockerfile, made from Debian's packages and this machine's Node.js.

CLUSTER_PROGRAMS=(kubernetes-{server,node,client}=1.34 etcd cni-plugins docker-compose=5.5.1)
WORKER_PACKAGES=docker.io,git,procps,busybox-static

# Sets $tools, $store and $test_images. Each name has a digest of what went into it, so a change makes a new one.
install_cluster() {
  local suite
  suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
  tools=$cache/tools-$(digest <<<"${CLUSTER_PROGRAMS[*]}")
  store=$cache/store-$(digest <<<"$suite $WORKER_PACKAGES $tools $(node --version)")
  test_images=$cache/images-$(cat "$scripts"/engine/images/{build,*/*} | digest).tar

  install_bootstrap_tools
  # It brings containerd and runc.
  install_host_engine
  [[ -e $tools/complete ]] || step "Installing Kubernetes from conda-forge" install_programs
  [[ -d $store ]] || step "Making the worker's image, which takes a minute or two" make_store "$suite"
  [[ -f $test_images ]] || step "Saving the tests' images" save_test_images
}

install_programs() {
  rm -rf "$tools"
  micromamba create -y -q -p "$tools" -c conda-forge "${CLUSTER_PROGRAMS[@]}"
  touch "$tools/complete"
}

# Importing is slow, so it is done once, and each run starts from hard links to containerd's folder.
make_store() {
  local root=$work/worker
  bootstrap_debian "$1" "$root" --include="$WORKER_PACKAGES"
  rm -rf "$root"/{dev/*,var/cache/apt/archives/*.deb,var/lib/apt/lists/*,usr/share/{doc,man,locale}/*}
  install "$(command -v node)" "$root/usr/local/bin/"
  install -D -t "$root/usr/local/lib/docker/cli-plugins" "$tools/bin/docker-compose"
  install -D "$root/bin/busybox" "$work/pause/sleep"
  pack_image pause "$work/pause" '["/sleep","inf"]'
  pack_image ktrdr-host "$root" '["sh"]'

  unshare --net --mount --pid --fork --kill-child --mount-proc bash -ec 'mount -t tmpfs tmpfs /run
    printf "version = 2\nplugins.%s.cni.conf_dir = %s\n" \"io.containerd.grpc.v1.cri\" \"/run/cni\" >/run/config.toml
    containerd --config /run/config.toml --root "$0/store" &
    until ctr version; do kill -0 $! && sleep 0.2; done
    for image in "$0"/*.image; do ctr -n k8s.io images import "$image"; done
    kill $! && wait' "$work"
  mv "$work/store" "$store"
  rm -rf "$root" "$work"/{pause,*.image}
}

# pack_image NAME FOLDER COMMAND_JSON: one layer, in the format of `docker save`.
pack_image() {
  tar -C "$2" --numeric-owner -cf "$work/layer.tar" .
  echo '[{"Config":"config.json","RepoTags":["'"$1"':dev"],"Layers":["layer.tar"]}]' >"$work/manifest.json"
  printf '{"os":"linux","architecture":"%s","config":{"Cmd":%s,"Env":["PATH=%s"]},"rootfs":%s}' \
    "$(dpkg --print-architecture)" "$3" /usr/local/bin:/usr/sbin:/usr/bin \
    '{"type":"layers","diff_ids":["sha256:'"$(sha256sum <"$work/layer.tar" | cut -c-64)"'"]}' >"$work/config.json"
  tar -C "$work" --remove-files -cf "$work/$1.image" {manifest,config}.json layer.tar
}

save_test_images() {
  "$scripts/with-engine" docker save "${IMAGES[@]}" >"$work/images.tar" 8<&- 9<&-
  mv "$work/images.tar" "$test_images"
}
