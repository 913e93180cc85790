import { CHOOSE_FUNCTION, groupBranches, renderLookupFunction } from "./branches.ts";
import type { Offers, Word } from "./offers.ts";

const COMPLETE = `_prose() {
  local -a offer
  local lead
  _prose_choose "\${(@Q)words[2,CURRENT-1]}" "$PREFIX"
  [[ -n $lead ]] && compset -p \${#lead}
  case $offer[1] in
    files) _files ;;
    directories) _files -/ ;;
    *) shift offer; _describe prose offer ;;
  esac
}

# From $fpath, this file is the body of the first call. Sourced, it has to register itself.
if [[ $funcstack[1] == _prose ]]; then
  _prose "$@"
else
  compdef _prose prose
fi`;

/** `_describe` parts a word from its description at a colon, and takes backslashes as escapes. */
function spell({ text, description }: Word): string {
  const parts = description ? [text, description] : [text];
  return parts.map((part) => part.replace(/[\\:]/g, "\\$&")).join(":");
}

export function renderZshScript(offers: Offers): string {
  return [
    "#compdef prose\n# Completion for prose, from `prose cli completion zsh`.",
    renderLookupFunction(groupBranches(offers, spell)),
    CHOOSE_FUNCTION,
    COMPLETE,
  ].join("\n\n");
}
