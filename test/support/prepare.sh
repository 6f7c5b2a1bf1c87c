# Fetches agents' Linux programs from npm, for agent-images.ts:  prepare.sh [FOLDER_IN_KINDS...]
# Each is 100 to 400 MB, so they stay out of the ordinary install.
set -euo pipefail

arch=$(node -p process.arch)
for kind in "${@:-claude-code}"; do
  version=$(sed -n "s/^ *install: .*version: '\(.*\)'.*/\1/p" "src/agent/kinds/$kind/kind.ts")
  folder=$TEST_CACHE/$kind-$version
  [[ ! -d $folder ]] || continue
  case $kind in
    claude-code) package=@anthropic-ai/claude-code-linux-$arch@$version ;;
    codex) package=@openai/codex@$version-linux-$arch ;;
    gemini-cli) package=@google/gemini-cli@$version ;;
    opencode) package=opencode-linux-$arch@$version ;;
  esac

  echo "Fetching $package for the tests"
  draft=$(mktemp -d "$folder.XXXXXX")
  trap 'rm -rf "$draft"' EXIT
  archive=$(cd "$draft" && npm pack --silent "$package")
  tar -C "$draft" --exclude=voice -xzf "$draft/$archive"
  [[ -d $folder ]] || mv "$draft/package" "$folder"
  rm -rf "$draft"
done
