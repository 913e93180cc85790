import { groupBranches } from "./branches.ts";
import type { Offers, Word } from "./offers.ts";

// `__prose_choose` is CHOOSE_FUNCTION in fish's syntax. It prints the offer, a line to a word.
const COMPLETE = `function __prose_choose
    set -l command prose
    set -l position 0
    set -l pending
    set -l ended
    for word in (commandline -opc)[2..-1]
        if test -n "$pending"
            set pending
        else if test "$word" = --; and test $command != prose
            set ended 1
        else if test -z "$ended"; and test "$word" != --; and string match -qr -- '^-.' $word
            __prose_lookup "$command:$word" >/dev/null; and set pending $word
        else if test $position = 0; and __prose_lookup "$command $word:options" >/dev/null
            set command "$command $word"
        else if test $command = prose
            set command 'prose run'
        else
            set position (math $position + 1)
        end
    end
    set -l word (commandline -ct)
    if test -n "$pending"
        __prose_lookup "$command:$pending"
    else if test -z "$ended"; and string match -qr -- '^--.*=' "$word"
        __prose_lookup "$command:"(string replace -r -- '=.*' '' "$word")
    else if test -z "$ended"; and string match -qr -- '^-' "$word"
        __prose_lookup "$command:options"
    else
        __prose_lookup "$command:$position"; or __prose_lookup "$command:rest"
        or test -n "$ended"; or __prose_lookup "$command:options"
    end
end

function __prose_complete
    set -l offer (__prose_choose)
    set -l word (commandline -ct)
    set -l lead (string match -r -- '^--[^=]*=' "$word")
    if test "$offer[1]" = directories
        set offer $offer (__fish_complete_directories (string replace -r -- '^--[^=]*=' '' "$word"))
    end
    string join -- \\n "$lead"$offer[2..-1]
end

function __prose_wants_files
    set -l offer (__prose_choose)
    test "$offer[1]" = files
end

complete -c prose -e
complete -c prose -f -a '(__prose_complete)'
complete -c prose -F -n __prose_wants_files`;

/** Unlike a POSIX shell, fish reads backslashes inside single quotes. */
function quoteWords(words: readonly string[]): string {
  return words.map((word) => `'${word.replace(/[\\']/g, "\\$&")}'`).join(" ");
}

function spell({ text, description }: Word): string {
  return description ? `${text}\t${description}` : text;
}

export function renderFishScript(offers: Offers): string {
  const branches = groupBranches(offers, spell).map(
    ({ keys, offer }) =>
      `        case ${quoteWords(keys)}\n            printf '%s\\n' ${quoteWords(offer)}`,
  );
  return `# Completion for prose, from \`prose cli completion fish\`.

function __prose_lookup
    switch "$argv[1]"
${branches.join("\n")}
        case '*'
            return 1
    end
end

${COMPLETE}`;
}
