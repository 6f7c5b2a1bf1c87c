# Fetches Claude Code's Linux program from npm, for claude-code.ts.
# It is 326 MB, so it stays out of the ordinary install.
set -euo pipefail

version=$(sed -n "s/^export const CLAUDE_CODE_VERSION = '\(.*\)';/\1/p" test/support/claude-code.ts)
folder=$TEST_CACHE/claude-code-$version
[[ ! -d $folder ]] || exit 0

echo "Fetching Claude Code $version for the tests"
draft=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$draft"' EXIT
archive=$(cd "$draft" && npm pack --silent "@anthropic-ai/claude-code-linux-$(node -p process.arch)@$version")
tar -C "$draft" -xzf "$draft/$archive" package/claude
[[ -d $folder ]] || mv "$draft/package" "$folder"
