#!/usr/bin/env bash
# An install from git fetches the build's tools. This fills an npm cache, from which the test installs offline.
set -euo pipefail

cache=$TEST_CACHE/npm
cmp -s package-lock.json "$cache/package-lock.json" && exit

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp package.json package-lock.json "$work"
(cd "$work" && npm ci --cache "$cache" --include=dev --ignore-scripts --no-audit --no-fund)
# npm files what it caches under the registry's address.
npm config get registry >"$cache/registry"
cp package-lock.json "$cache"
