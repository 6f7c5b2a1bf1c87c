# Runs in the helper. Each /to/N may have new data waiting in the folder $1. If the copy was committed, that takes
# the old data's place, and otherwise it is dropped. Stopped at any point, this can be run again.
# Where FILE_N is set, only that file and those with its SUFFIXES are replaced.
set -e
stage=$1

# A copy may still be running in this container. Outside the helper, the cd fails before the kill.
cd /to/0
kill -9 -1 2>/dev/null || true

swap_folder() {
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
}

# Several pairs may have the same target, so each has its own folders in the stage.
swap_file() {
  if [ -d "$stage/new-$n" ]; then
    path=./$file && mkdir -p "${path%/*}"
    for suffix in '' $SUFFIXES; do rm -f "./$file$suffix"; done
    mv "$stage/new-$n" "$stage/moving-$n"
  fi
  for suffix in '' $SUFFIXES; do
    [ ! -e "$stage/moving-$n/$file$suffix" ] || mv "$stage/moving-$n/$file$suffix" "./$file$suffix"
  done
}

if [ -d "/to/0/$stage/committed" ]; then
  for volume in /to/*; do
    cd "$volume"
    n=${volume##*/} && eval "file=\$FILE_$n"
    if [ -n "$file" ]; then swap_file; else swap_folder; fi
  done
fi
rm -rf /to/*/"$stage"
