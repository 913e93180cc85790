// How to tell a matrix's results, which are no part of a workspace or library that they lie in.

export const MANIFEST = "prose-matrix.json";
export const LOCK = "prose-matrix.lock";

export function isResultsDirectory(children: readonly { name: string }[]): boolean {
  return children.some(({ name }) => name === MANIFEST || name === LOCK);
}
