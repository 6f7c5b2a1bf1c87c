# Runs in the helper: copies each /from/N into the empty folder /to/N$2. $1 is the kind of cp.
# Where FILE_N is set, it copies only that file and those with its SUFFIXES, and "-N" is added to a $2.
# Prints "total KIB" once and "copied KIB" now and then.
kind=$1 into=$2

gnu_copy() {
  cp -a --reflink=auto "$1/." "$2"
}

# BusyBox's cp would fill in holes. So sparse files are written first, and its -u then skips them.
# They are made under their inode numbers and linked into place, which keeps hard links between them.
busybox_copy() {
  inodes=$2/.ktrdr-inodes
  mkdir "$inodes" || return
  find "$1" -type f -size +2048 -exec stat -c '%i %s %b' {} + | while read -r inode size blocks; do
    [ $((size - blocks * 512)) -ge 1048576 ] && [ ! -e "$inodes/$inode" ] || continue
    find "$1" -type f -inum "$inode" -exec sh -c "$PLACE_SPARSE" place "$1" "$2" "$inodes/$inode" {} + || exit
  done && rm -r "$inodes" && cp -au "$1/." "$2"
}

# There is no way to ask where the holes are, so ranges are halved until they hold only zeros, or are one block.
PLACE_SPARSE='
set -e
from=$1 to=$2 copy=$3 file=$4 && shift 3
size=$(stat -c %s "$file") used=$(($(stat -c %b "$file") * 512)) block=4096
while [ $((block * 256)) -lt $used ] && [ $block -lt 16777216 ]; do block=$((block * 2)); done
fill() {
  [ -n "$(dd if="$file" bs=$block skip=$1 count=$2 2>/dev/null | tr -d "\000" | head -c 1 | tr "\n" x)" ] || return 0
  if [ $2 -gt 1 ]; then
    fill $1 $(($2 / 2))
    fill $(($1 + $2 / 2)) $(($2 - $2 / 2))
  else
    fault=$(dd if="$file" of="$copy" bs=$block skip=$1 seek=$1 count=1 conv=notrunc 2>&1) || { echo "$fault" >&2; exit 1; }
  fi
}
truncate -s $size "$copy"
[ $used -eq 0 ] || fill 0 $(((size + block - 1) / block))
chown "$(stat -c %u:%g "$file")" "$copy"
chmod "$(stat -c %a "$file")" "$copy"
touch -r "$file" "$copy"
for file; do
  path=$to${file#"$from"}
  mkdir -p "${path%/*}"
  ln "$copy" "$path"
done'

# Runs the command "$2 ..." with each path that is to be copied of the source $1.
for_each_path() {
  eval "file=\$FILE_${1##*/}"
  source=$1 && shift
  [ -n "$file" ] || { "$@" "$source"; return; }
  for suffix in '' $SUFFIXES; do
    [ ! -e "$source/$file$suffix" ] || "$@" "$source/$file$suffix" || return
  done
}

copy() {
  to=/to/${source##*/}$into
  if [ -n "$file" ]; then
    to=$to${into:+-${source##*/}}/$file
    mkdir -p "${to%/*}" && cp -a "$1" "${to%/*}"
  else
    # The folder may inherit a set-group-ID bit, which GNU's cp would leave on it.
    mkdir -p "$to" && chmod g-s "$to" && "${kind}_copy" "$1" "$to"
  fi
}

# Adds up the lines of du.
report() {
  sum=0
  while read -r kib _; do sum=$((sum + kib)); done
  echo "$1 $sum"
}

for from in /from/*; do for_each_path "$from" du -sk; done 2>/dev/null | report total
while sleep 2 >/dev/null 2>&1; do du -sk /to/*"$into"* 2>/dev/null | report copied; done &
trap "kill $!" EXIT

for from in /from/*; do
  for_each_path "$from" copy && continue
  # On a full disk, the paused services need the space back before they continue.
  rm -rf /to/*"$into"* 2>/dev/null
  exit 1
done
