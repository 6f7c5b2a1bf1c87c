# Runs in the helper: copies each /from/N into /to/N$2, which it empties, all at once. $1 is the kind of cp.
# With "early" as $3, the copy goes to disk from the start. Prints "total KIB" once and "copied KIB" now and then.
kind=$1 into=$2 write=$3

# The folder may have a set-group-ID bit, which GNU's cp would leave on it.
make_empty() {
  mkdir -p "$1" && chmod g-s "$1" && find "$1" -mindepth 1 -maxdepth 1 -exec rm -rf {} +
}

gnu_copy() {
  cp -a --reflink=auto "$1/." "$2"
}

# BusyBox's cp would fill in holes. So sparse files are written first, and its -u then passes over them.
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

report() {
  set -- "$1" $(du -sk $2 2>/dev/null)
  label=$1 sum=0 && shift
  while [ $# -gt 1 ]; do sum=$((sum + $1)) && shift 2; done
  echo "$label $sum"
}

# The kernel leaves the disk idle while the copy fits in memory. This loop ends with the helper.
write_early() {
  exec >/dev/null 2>&1
  while sleep 0.05 && sync -f /to/*; do :; done
}

[ "$write" != early ] || write_early &
copies=
for from in /from/*; do
  to=/to/${from##*/}$into
  { make_empty "$to" && "${kind}_copy" "$from" "$to"; } &
  copies="$copies $!"
done
report total '/from/*'
while sleep 1 >/dev/null 2>&1; do report copied "/to/*$into"; done &
reporter=$!

status=0
for copy in $copies; do wait "$copy" || status=1; done
kill "$reporter"
# On a full disk, the held services need the room back before they go on.
[ $status -eq 0 ] || rm -rf /to/*"$into" 2>/dev/null
exit $status
