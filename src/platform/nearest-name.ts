function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const [index, letter] of [...from].entries()) {
    const row = [index + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (above[column] ?? 0) + (letter === to[column] ? 0 : 1);
      row.push(Math.min(replace, (above[column + 1] ?? 0) + 1, (row[column] ?? 0) + 1));
    }
    above = row;
  }
  return above[to.length] ?? 0;
}

const LONGEST_TYPO = 64;

/** The known name that a mistyped one most likely means. */
export function nearestName(typed: string, names: Iterable<string>): string | undefined {
  const typo = typed.slice(0, LONGEST_TYPO);
  const distance = (name: string): number =>
    name.includes(typo) ? name.length / LONGEST_TYPO : editDistance(typo, name);
  return [...names].sort((a, b) => distance(a) - distance(b))[0];
}
