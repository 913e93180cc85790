/** Words as a user would type them into a POSIX shell. For display: we never run a shell. */
export function shellWords(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** Our own command with this argv, as a user would type it. */
export function proseCommand(argv: readonly string[]): string {
  return shellWords(["prose", ...argv]);
}
