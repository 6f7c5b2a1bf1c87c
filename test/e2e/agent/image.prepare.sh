# Fetches what the default agent image installs, so that a private engine can build it with no network.
set -euo pipefail
. scripts/engine/common.sh
is_root_on_debian || exit 0

dockerfile=src/agent/container/Dockerfile
packages=$(sed -n '/--no-install-recommends/,/&&/{/&&/d;s/\\$//p}' "$dockerfile")
claude_code=@anthropic-ai/claude-code@$(sed -n "s/^ *install: .*version: '\(.*\)'.*/\1/p" src/agent/kinds/claude-code/kind.ts)

mirror=$TEST_CACHE/agent-image
[[ $(cat "$mirror/contents" 2>/dev/null) != "$packages $claude_code" ]] || exit 0
echo "Fetching the agent image's packages for the tests"
rm -rf "$mirror" && mkdir -p "$mirror"/{apt,draft/partial}

# With no record of what is installed, apt fetches every dependency too.
apt-get update -qq
apt-get install -qq --yes --no-install-recommends --download-only -o APT::Sandbox::User=root \
  -o Dir::State::status=/dev/null -o Dir::Cache="$mirror/draft" -o Dir::Cache::archives="$mirror/draft" $packages
for archive in "$mirror"/draft/*.deb; do
  name=$(dpkg-deb --field "$archive" Package).deb
  dpkg-deb --field "$archive"
  printf 'Filename: %s\nSize: %s\nSHA256: %.64s\n\n' "$name" "$(stat -c %s "$archive")" "$(sha256sum <"$archive")"
  mv "$archive" "$mirror/apt/$name"
done >"$mirror/apt/Packages"

npm install --global --prefix "$mirror/draft" --cache "$mirror/npm" --ignore-scripts --no-audit --no-fund "$claude_code"
# npm files what it caches under the registry's address.
printf 'offline=true\ncache=/mirror/npm\nregistry=%s\n' "$(npm config get registry)" >"$mirror/npmrc"

rm -rf "$mirror/draft"
echo "$packages $claude_code" >"$mirror/contents"
