# Prepares the agent's home, and prints a line for each thing that is wrong:  prepare.sh PROGRAM...
for program in "$@"; do
  command -v "$program" >/dev/null || echo "missing $program"
done

mkdir -p "$HOME"
printf '[safe]\ndirectory = *\n' >"$HOME/.gitconfig"
# Skips Claude Code's first-run questions, as this home is new every time.
cat >"$HOME/.claude.json" <<EOF
{
  "hasCompletedOnboarding": true,
  "projects": { "/workspace": { "hasTrustDialogAccepted": true } },
  "customApiKeyResponses": { "approved": ["$ANTHROPIC_API_KEY"] }
}
EOF

# Some Docker Desktop releases drop a mount that lies inside another, so .git may not lead to the private folder.
if [ ! -w /workspace ] || ! touch /git/ktrdr-probe; then
  echo unwritable
elif [ -d /workspace/.git ]; then
  [ -e /workspace/.git/ktrdr-probe ] || echo uncovered
elif ! (cd /workspace && [ -e "$(sed -n 's/^gitdir: //p' .git)/ktrdr-probe" ]); then
  echo uncovered
fi
rm -f /git/ktrdr-probe
