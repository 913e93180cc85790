// Writes Codex's config values as `-c` arguments.
type Value = string | boolean | number | readonly string[] | { readonly [key: string]: Value };

/** Codex silently takes a value that is not valid TOML as literal text, escapes and all. */
function toToml(value: Value): string {
  if (typeof value !== "object" || Array.isArray(value)) {
    // JSON and TOML agree, except that TOML must escape DEL.
    return JSON.stringify(value).replaceAll("\u007f", "\\u007f");
  }
  const members = Object.entries(value).map(
    ([key, member]) => `${/^\w+$/.test(key) ? key : toToml(key)}=${toToml(member)}`,
  );
  return `{${members.join(",")}}`;
}

/** `-c key=value` for each config value that is set. */
export function toOverrides(config: Readonly<Record<string, Value | undefined>>): string[] {
  return Object.entries(config).flatMap(([key, value]) =>
    value === undefined ? [] : ["-c", `${key}=${toToml(value)}`],
  );
}
