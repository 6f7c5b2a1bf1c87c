# Runs in the helper. Each /to/N may have new data waiting in the folder $1. If the copy was committed, that takes
# the old data's place, and otherwise it is dropped. Stopped at any point, this can be run again.
# With "later" as $2, it may return before the old data's room is free.
set -e
stage=$1 free=$2

# Deleting a large file is slow only for whoever lets go of it last. paste opens all its files before it writes
# a byte, so it holds them while they are unlinked, and then dies of its closed pipe in the background.
unlink_large_files() {
  find . -path "./$stage" -prune -o -type f -size +512 -print0 |
    xargs -0 -r -n 200 sh -c '{ paste "$@" & } | { head -c 1; rm -f "$@"; }' unlink
}

# A copy may still be running in this container. Anywhere else, the first line stops us.
cd /to/0
kill -9 -1 2>/dev/null || true

if [ -d "/to/0/$stage/committed" ]; then
  for volume in /to/*; do
    cd "$volume"
    if [ -d "$stage/new" ]; then
      # Whatever this leaves, for want of a tool perhaps, the next line deletes.
      [ "$free" != later ] || unlink_large_files >/dev/null 2>&1 || true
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
