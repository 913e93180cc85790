/** Where OpenCode would otherwise keep files in the user's HOME. */
export function divertDirectories(root: string): Record<string, string> {
  const kinds = ["CONFIG", "DATA", "STATE", "CACHE"];
  const pairs = kinds.map((kind) => [`XDG_${kind}_HOME`, `${root}/${kind.toLowerCase()}`]);
  return { ...Object.fromEntries(pairs), OPENCODE_TEST_HOME: root };
}
