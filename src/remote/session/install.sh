# Unpacks a release on a worker. sh reads this from stdin, followed by a call with the archive as its input.
install_release() {
  releases=${KTRDR_HOME:-$HOME/.ktrdr}/releases lacks=
  # An ssh command gets the server's default PATH, which lacks what the user's profile adds.
  login=$("${SHELL:-sh}" -l -c 'printenv PATH' </dev/null 2>/dev/null | tail -n 1)
  case $login in /*) PATH=$login:$PATH ;; esac

  for program in node tar gzip base64; do
    command -v "$program" >/dev/null || { echo "ktrdr:missing $program" && lacks=1; }
  done
  [ -z "$lacks" ] || exit
  echo "ktrdr:node $(node --version)"

  mkdir -p "$releases" && draft=$(mktemp -d "$releases/.draft.XXXXXX") || exit
  trap 'rm -rf "$draft"' EXIT
  mkdir "$draft/$1" && base64 -d | tar -xzof - -C "$draft/$1" || exit
  # A release that is there already may be in use, so it stays.
  mv "$draft/$1" "$releases/" 2>/dev/null || [ -d "$releases/$1" ] || exit
  printf '%s\n' "$PATH" >"$draft/path" && mv "$draft/path" "$releases/$1/" && echo ktrdr:installed
}
