// The table of offers as the branches of a shell's `case` or `switch`.
import { shellWords } from "../../platform/shell-words.ts";
import type { Offers, Word } from "./offers.ts";

export interface Branch {
  keys: string[];
  /** The kind of the offer, and then its words. */
  offer: string[];
}

/** Keys with the same offer share a branch, since several commands take every runner option. */
export function groupBranches(offers: Offers, spell: (word: Word) => string): Branch[] {
  const branches = new Map<string, Branch>();
  for (const [key, { kind, words }] of offers) {
    const offer = [kind, ...words.map(spell)];
    const branch = branches.get(offer.join("\0")) ?? { keys: [], offer };
    branch.keys.push(key);
    branches.set(offer.join("\0"), branch);
  }
  return [...branches.values()];
}

/** For bash and zsh: a function that sets its caller's `offer`, or fails on an unknown key. */
export function renderLookupFunction(branches: readonly Branch[]): string {
  const lines = branches.map(({ keys, offer }) => {
    const patterns = keys.map((key) => shellWords([key])).join(" | ");
    return `    ${patterns}) offer=(${shellWords(offer)}) ;;`;
  });
  return `_prose_lookup() {
  case $1 in
${lines.join("\n")}
    *) return 1 ;;
  esac
}`;
}

/**
 * For bash and zsh: a function that takes the words after `prose`, the unfinished one last. It
 * sets its caller's `offer`, and `lead` to any `--option=` that the unfinished word starts with.
 * A variable before a colon needs braces, or zsh reads `:r` as a modifier.
 */
export const CHOOSE_FUNCTION = `_prose_choose() {
  local command=prose position=0 pending= ended=
  while [ $# -gt 1 ]; do
    if [[ -n $pending ]]; then
      pending=
    elif [[ $1 == -- && $command != prose ]]; then
      ended=1
    elif [[ $1 == -?* && $1 != -- && -z $ended ]]; then
      _prose_lookup "\${command}:$1" && pending=$1
    elif [[ $position == 0 ]] && _prose_lookup "$command \${1}:options"; then
      command="$command $1"
    elif [[ $command == prose ]]; then
      command='prose run'
    else
      position=$((position + 1))
    fi
    shift
  done
  offer=(words) lead=
  if [[ -n $pending ]]; then
    _prose_lookup "\${command}:$pending"
  elif [[ $1 == --*=* && -z $ended ]]; then
    lead=\${1%%=*}=
    _prose_lookup "\${command}:\${1%%=*}"
  elif [[ $1 == -* && -z $ended ]]; then
    _prose_lookup "\${command}:options"
  else
    _prose_lookup "\${command}:$position" || _prose_lookup "\${command}:rest" ||
      [[ -n $ended ]] || _prose_lookup "\${command}:options"
  fi
  return 0
}`;
