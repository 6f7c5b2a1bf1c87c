// No program can change its shell's folder. So a shell function names a file, and goes to the path that ktrdr writes there.
import { writeFileSync } from 'node:fs';
import { completionScript } from './completion/script.ts';
import type { Terminal } from './terminal.ts';

// Taken out of the environment, so that a hook which runs ktrdr can't move the user's shell.
const CD_FILE = process.env.KTRDR_CD_FILE;
delete process.env.KTRDR_CD_FILE;

export async function shellInitCommand(terminal: Terminal, shell: string): Promise<void> {
  const completion = completionScript(shell);
  terminal.print(
    [shell === 'fish' ? FISH : POSIX, ...(shell === 'zsh' ? [COMPINIT] : []), completion].join('\n'),
  );
}

/** Has the user's shell go to `path` once the command ends. Returns false without `shell-init`. */
export function changeShellFolder(path: string): boolean {
  if (CD_FILE) writeFileSync(CD_FILE, path);
  return Boolean(CD_FILE);
}

const POSIX = `ktrdr() {
  case "\${1-} \${2-}" in
    'switch '* | 'sandbox destroy' | 'sandbox prune') ;;
    *) command ktrdr "$@"; return ;;
  esac
  local file folder code=0
  file=$(mktemp) || return
  KTRDR_CD_FILE=$file command ktrdr "$@" || code=$?
  folder=$(command cat -- "$file")
  command rm -f -- "$file"
  if [ -n "$folder" ]; then cd -- "$folder" || return; fi
  return $code
}`;

const COMPINIT = '(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }';

const FISH = `function ktrdr
    if not contains -- "$argv[1] $argv[2]" 'sandbox destroy' 'sandbox prune'; and test "$argv[1]" != switch
        command ktrdr $argv
        return
    end
    set -l file (mktemp); or return
    KTRDR_CD_FILE=$file command ktrdr $argv
    set -l code $status
    read -lz folder <$file
    command rm -f -- $file
    if test -n "$folder"
        cd $folder; or return
    end
    return $code
end`;
