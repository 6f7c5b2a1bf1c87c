# Prepares the agent's home, and prints a line for each thing that is wrong:  prepare.sh PROGRAM... <HOME_FILES
for program in "$@"; do
  command -v "$program" >/dev/null || echo "missing $program"
done

mkdir -p "$HOME"
[ ! -d /ktrdr/home ] || cp -R /ktrdr/home/. "$HOME"
printf '\n[safe]\ndirectory = *\n' >>"$HOME/.gitconfig"
node /ktrdr/write-home.cjs || exit
if [ -f "$HOME/.ca-certificates.pem" ]; then
  cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >>"$HOME/.ca-certificates.pem" 2>/dev/null
fi

# Some Docker Desktop releases drop a mount that lies inside another, so .git may not lead to the private folder.
if [ ! -w /workspace ] || ! touch /git/ktrdr-probe; then
  echo unwritable
elif [ -d /workspace/.git ]; then
  [ -e /workspace/.git/ktrdr-probe ] || echo uncovered
elif ! (cd /workspace && [ -e "$(sed -n 's/^gitdir: //p' .git)/ktrdr-probe" ]); then
  echo uncovered
fi
rm -f /git/ktrdr-probe
