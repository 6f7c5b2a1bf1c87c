# Works on the agent's private git folder. The agent can write any config there, so this runs only in its container.
#
#   reset COMMIT SEED
#                  start again from the folder SEED, with HEAD at COMMIT; the files stay as they are
#   snapshot BASE  export a commit of the files on top of HEAD, which stays where it is
#   export BASE    report HEAD, and write a pack of the objects that the host lacks to stdout
#   clean|smudge COMMIT PATH
#                  the filter that stands in for the host's, for files as COMMIT has them. See private-filters.ts
#
# A report is the last line of stderr.
set -eu
export GIT_DIR=/git GIT_WORK_TREE=/workspace GIT_NO_REPLACE_OBJECTS=1
tab=$(printf '\t')

git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }

report() { printf '\n%s\n' "$1" >&2; }

# Resets HEAD and the index to a commit on the seed's branch, and drops what a killed or unfinished command left.
reset_head() {
  rm -rf /git/*.lock /git/MERGE_* /git/CHERRY_PICK_HEAD /git/REVERT_HEAD /git/rebase-* /git/sequencer
  find /git/refs -name '*.lock' -exec rm -f {} +
  git update-ref -m ktrdr HEAD "$1"
  git read-tree --reset -i HEAD
  skip_submodules
}

# Submodules have their git folders on the host. Git fails on them unless it is told not to look.
skip_submodules() {
  git ls-files --stage | sed -n "s/^160000 [^$tab]*$tab//p" | git update-index --skip-worktree --stdin
}

# Git would record a repository that the agent made as a link, without its files, and the host's git
# would then obey its config. A folder with an entry in the index is an ordinary folder to git.
flatten_nested_repositories() {
  empty=$(git hash-object --stdin </dev/null)
  git diff-index --cached --no-renames --ignore-submodules=none --diff-filter=AT "$1" |
    sed -n "s/^:[0-7]* 160000 [^$tab]*/0 $empty/p" | git update-index --index-info
  for _depth in 1 2 3 4 5; do
    entries=$(git ls-files --others --exclude-standard | sed -n "s|^\(.*/\)\(\"\{0,1\}\)\$|100644 $empty$tab\1.ktrdr-none\2|p")
    [ -n "$entries" ] || break
    printf '%s\n' "$entries" | git update-index --index-info
  done
}

# Prints pathspecs for all but the new files that a service has made private to itself, on which `git add` would fail.
readable_files() {
  printf '.\0'
  git ls-files -z --others --exclude-standard |
    xargs -0 sh -c 'for file; do [ -r "$file" ] || [ -L "$file" ] || printf ":(exclude,literal)%s\0" "$file"; done' sh
}

# Prints the tree of the files, and leaves its index in /git/ktrdr-index.
snapshot() (
  export GIT_INDEX_FILE=/git/ktrdr-index
  rm -f "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock"
  if [ -f /git/index ]; then cp -p /git/index "$GIT_INDEX_FILE"; else git read-tree HEAD; fi
  flatten_nested_repositories "$1"
  skip_submodules
  readable_files | git add --all --pathspec-from-file=- --pathspec-file-nul
  git write-tree
)

export_commit() {
  [ "$2" = "$1" ] || printf '%s\n^%s\n' "$2" "$1" | git pack-objects --revs --local --quiet --stdout
  report "$2"
}

case $1 in
  reset)
    for name in HEAD config config.worktree commondir index packed-refs shallow info hooks filtered; do rm -rf "/git/$name"; done
    mkdir -p /git/refs/heads /git/hooks
    cp -R "$3/." /git
    # The index's own time tells git which entries it can't trust.
    [ ! -f /git/index ] || touch -r "$3/index" /git/index
    if [ -d /git/filtered ]; then
      for verb in clean smudge; do git config "filter.ktrdr-seed.$verb" "sh $0 $verb $2 %f"; done
    fi
    reset_head "$2"
    report "$2"
    ;;
  snapshot)
    tree=$(snapshot "$2")
    # If the agent rewrote the branch's history or left it, its work becomes one commit on the base.
    tip=$2
    if git merge-base --is-ancestor "$2" HEAD; then tip=$(git rev-parse HEAD); fi
    [ "$tree" = "$(git rev-parse "$tip^{tree}")" ] || tip=$(git commit-tree --no-gpg-sign -p "$tip" -m Snapshot "$tree")
    export_commit "$2" "$tip"
    ;;
  export)
    head=$(git rev-parse --verify 'HEAD^{commit}')
    export_commit "$2" "$head"
    ;;
  clean | smudge)
    input=$(mktemp)
    trap 'rm -f "$input"' EXIT
    cat >"$input"
    id=$(git hash-object --no-filters "$input")
    if [ "$1" = clean ] && [ "$id" = "$(git hash-object --no-filters "/git/filtered/$3")" ]; then
      git cat-file blob "$2:$3"
    elif [ "$1" = smudge ] && [ "$id" = "$(git rev-parse "$2:$3")" ]; then
      cat "/git/filtered/$3"
    else
      cat "$input"
    fi
    ;;
esac
