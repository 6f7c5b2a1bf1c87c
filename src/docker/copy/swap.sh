# Runs in the helper. Each /to/N may have new data waiting in the folder $1. If the copy was committed, that takes
# the old data's place, and otherwise it is dropped. Stopped at any point, this can be run again.
set -e
stage=$1

# A copy may still be running in this container. Outside the helper, the cd fails before the kill.
cd /to/0
kill -9 -1 2>/dev/null || true

if [ -d "/to/0/$stage/committed" ]; then
  for volume in /to/*; do
    cd "$volume"
    if [ -d "$stage/new" ]; then
      find . -mindepth 1 -maxdepth 1 ! -name "$stage" -exec rm -rf {} +
      chown "$(stat -c %u:%g "$stage/new")" .
      # Without the leading zeros, GNU's chmod leaves a folder's set-group-ID bit.
      chmod "00$(stat -c %a "$stage/new")" .
      mv "$stage/new" "$stage/moving"
    fi
    if [ -d "$stage/moving" ]; then
      find "$stage/moving" -mindepth 1 -maxdepth 1 -exec sh -c 'mv "$@" .' move {} +
    fi
  done
fi
rm -rf /to/*/"$stage"
