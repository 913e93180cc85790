// `{path}` and `{name}`, in the keys of a case that has `each`.
import { parse } from "node:path";
import { general } from "../../contract/settings.ts";
import { shellWords } from "../../platform/shell-words.ts";

/** After a dollar sign it is a variable of the shell. */
const PLACEHOLDER = /(?<!\$)\{(path|name)\}/g;

export function hasPlaceholder(value: unknown): boolean {
  return JSON.stringify(value).search(PLACEHOLDER) >= 0;
}

/** The value of `key` for one match. */
export function fillPlaceholders(value: unknown, key: string, match: string): unknown {
  if (Array.isArray(value)) return value.map((item) => fillPlaceholders(item, key, match));
  if (value && typeof value === "object" && !(value instanceof Date)) {
    const entries = Object.entries(value);
    return Object.fromEntries(
      entries.map(([name, one]) => [name, fillPlaceholders(one, key, match)]),
    );
  }
  if (typeof value !== "string") return value;
  return value.replace(PLACEHOLDER, (_, part) => {
    const text = part === "path" ? match : parse(match).name;
    // Only a verification is a line of shell.
    return key === general.verify.key ? shellWords([text]) : text;
  });
}
