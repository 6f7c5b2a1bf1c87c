# Runs agent.setup, unless it has passed with the same package files:  setup.sh COMMAND IMAGE
# What it installs in /workspace lasts, but the home folder is new in each container. So each has its own record.
lasting=/git/ktrdr-setup
passing=$HOME/.ktrdr-setup

fingerprint() {
  {
    printf '%s\n' "$@"
    git -c core.quotePath=false ls-files --cached --others --exclude-standard |
      grep -E '(^|/)(package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|[^/]*\.lockb?|pyproject\.toml|setup\.(py|cfg)|Pipfile|[^/]*requirements[^/]*(/[^/]*)?\.txt|Gemfile|go\.(mod|sum)|Cargo\.toml|composer\.json|mix\.exs|pom\.xml|build\.gradle(\.kts)?|[^/]*\.(csproj|prisma))$' |
      sort -u | while IFS= read -r file; do
        echo "$file"
        cat "$file"
        # Packages may have been deleted since.
        for folder in node_modules .venv vendor; do
          [ -z "$(ls "$(dirname "$file")/$folder")" ] || echo "$folder"
        done
      done
  } 2>/dev/null | git hash-object --stdin
}

cat "$lasting" "$passing" 2>/dev/null | grep -qx "$(fingerprint "$@")" && exit
rm -f "$lasting"
touch "$HOME/.ktrdr-setup-began"
[ ! -e "$passing" ] || : >"$passing"
echo "$ $1"
sh -ec "$1" </dev/null || exit

# Download caches don't count, as nothing runs from them.
in_home=$(cd "$HOME" && find . \( -path ./.npm -o -path ./.cache/pip -o -path ./.cache/uv \) -prune -o -type f -newer .ktrdr-setup-began -print | head -n 1)
if [ -n "$in_home" ] || [ -e "$passing" ]; then record=$passing; else record=$lasting; fi
fingerprint "$@" >"$record"
