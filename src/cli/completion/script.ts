import { KtrdrError } from '../../system/errors.ts';
import type { Terminal } from '../terminal.ts';

export async function completionCommand(terminal: Terminal, shell: string): Promise<void> {
  terminal.print(completionScript(shell));
}

export function completionScript(shell: string): string {
  const script = Object.hasOwn(SCRIPTS, shell) ? SCRIPTS[shell] : undefined;
  if (script) return script;
  const hint = `Choose one of: ${Object.keys(SCRIPTS).join(', ')}.`;
  throw new KtrdrError('usage', `There is no script for the shell ${JSON.stringify(shell)}`, { hint });
}

// Each script passes the typed words to `ktrdr __complete` as arguments, never through `eval`, and offers
// the `value<TAB>description` lines that it prints. If there are none, the shell offers file names.

const bash = `_ktrdr() {
  local value description
  COMPREPLY=()
  while IFS=$'\\t' read -r value description; do
    COMPREPLY+=("$value")
  done < <(ktrdr __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ktrdr ktrdr`;

const zsh = `#compdef ktrdr
_ktrdr() {
  local -a lines
  lines=(\${(f)"$(ktrdr __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  lines=("\${(@)lines/$'\\t'/:}")
  if [[ -n $lines ]]; then _describe ktrdr lines; else _files; fi
}
if [[ $funcstack[1] == _ktrdr ]]; then _ktrdr; else compdef _ktrdr ktrdr; fi`;

const fish = `function __ktrdr_complete
    set -l typed (commandline --current-process --cut-at-cursor --tokenize)
    set -l current (commandline --current-token --cut-at-cursor)
    set -e typed[1]
    set -l lines (ktrdr __complete -- $typed "$current" 2>/dev/null)
    if set -q lines[1]
        printf '%s\\n' $lines
    else
        __fish_complete_path "$current"
    end
end
complete -c ktrdr -f -a '(__ktrdr_complete)'`;

export const SCRIPTS: Record<string, string> = { bash, zsh, fish };
