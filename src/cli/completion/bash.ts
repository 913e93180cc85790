import { CHOOSE_FUNCTION, groupBranches, renderLookupFunction } from "./branches.ts";
import type { Offers } from "./offers.ts";

// The script needs no bash-completion package, and keeps to bash 3.2, which macOS ships.
const COMPLETE = `_prose() {
  # bash splits words at = and : too, so join the pieces that no space parts.
  local line=\${COMP_LINE:0:COMP_POINT} words=() word= piece index
  for ((index = 0; index <= COMP_CWORD; index++)); do
    piece=\${COMP_WORDS[index]-}
    if [[ $index != 0 && (-z $COMP_LINE || $line == [[:space:]]*) ]]; then
      words+=("$word")
      word= line=\${line#"\${line%%[![:space:]]*}"}
    fi
    [[ $index == "$COMP_CWORD" && -n $COMP_LINE ]] && piece=$line
    word+=$piece line=\${line#"$piece"}
  done

  local offer lead match matches=()
  _prose_choose "\${words[@]:1}" "$word"
  local value=\${word#"$lead"}
  value=\${value#[\\"\\']}
  if [[ \${offer[0]} == words ]]; then
    for match in "\${offer[@]:1}"; do
      [[ $match == "$value"* ]] && matches+=("$match")
    done
  else
    local action=file
    [[ \${offer[0]} == directories ]] && action=directory
    compopt -o filenames 2>/dev/null
    while IFS= read -r match; do matches+=("$match"); done < <(compgen -A $action -- "$value")
  fi

  # readline replaces only the last piece, which it passes as $2.
  local kept=\${word%"\${2-$word}"}
  COMPREPLY=()
  for match in \${matches[@]+"\${matches[@]}"}; do
    match=$lead$match
    COMPREPLY+=("\${match#"$kept"}")
  done
}

# Without compopt, file names are quoted only if every word is taken for one.
if type compopt >/dev/null 2>&1; then
  complete -F _prose prose
else
  complete -o filenames -F _prose prose
fi`;

export function renderBashScript(offers: Offers): string {
  return [
    "# Completion for prose, from `prose cli completion bash`.",
    renderLookupFunction(groupBranches(offers, ({ text }) => text)),
    CHOOSE_FUNCTION,
    COMPLETE,
  ].join("\n\n");
}
