# Runs on the host, and outlives ktrdr. $1 to $3 are the scripts begin, commit and finish, and $4 is the journal.
# Each line of input allows the next script. However ktrdr ends, the input ends with it, and finish runs.
trap '' PIPE

# Output is buffered, because docker would die of writing to a ktrdr that has exited.
step() {
  errors=$errors$(sh -ec "$1" 2>&1 >/dev/null </dev/null)
}

errors=
read -r _ || exit
step "$1" && echo begun && read -r _ && step "$2"
status=$?
step "$3" && rm -f "$4" || status=1
printf %s "$errors" >&2
exit $status
