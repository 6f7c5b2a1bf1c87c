# Runs on the host, and outlives ktrdr. $1 to $4 are the steps begin, commit, release and tidy, and $5 is the journal.
# Each line of input allows the next step. However ktrdr ends, the input ends with it, and the last two steps follow.
trap '' PIPE

# Output is held back, because docker would die of writing to a ktrdr that has gone.
step() {
  errors=$errors$(sh -ec "$1" 2>&1 >/dev/null </dev/null)
}

errors=
read -r _ || exit
step "$1" && echo begun && read -r _ && step "$2"
status=$?
step "$3" && { [ $status -ne 0 ] || echo released; step "$4"; } && rm -f "$5" || status=1
printf %s "$errors" >&2
exit $status
