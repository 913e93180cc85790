// From the runner's arguments to the test files, and to what is passed on to `bun test`.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT, UsageError } from "../script.ts";

export interface Selection {
  /** Relative to the repository. */
  files: string[];
  options: string[];
}

/** The options of `bun test` whose value may be the next word. Others take `--option=value`. */
const TAKES_A_VALUE = /^(-t|--(test-name-pattern|timeout|rerun-each|retry|seed|max-concurrency))$/;

export function listTestFiles(): string[] {
  // Unlike a glob, this does not walk the harnesses' node_modules.
  const list = (directory: string): string[] =>
    readdirSync(join(ROOT, directory), { withFileTypes: true }).flatMap((entry) => {
      const path = join(directory, entry.name);
      if (entry.isDirectory()) return entry.name === "node_modules" ? [] : list(path);
      return path.endsWith(".test.ts") ? [path] : [];
    });
  return list("test").sort();
}

export function selectTests(args: string[], known: string[]): Selection {
  const [patterns, options]: [string[], string[]] = [[], []];
  for (const [index, word] of args.entries()) {
    if (word === "--all") continue;
    const isOption = word.startsWith("-") || TAKES_A_VALUE.test(args[index - 1] ?? "");
    if (isOption) options.push(word);
    else patterns.push(word.replace(/^\.\//, ""));
  }
  const idle = patterns.find((pattern) => !known.some((file) => file.includes(pattern)));
  if (idle !== undefined) throw new UsageError(`No test file has "${idle}" in its path.`);
  const isChosen = (file: string): boolean =>
    patterns.length > 0
      ? patterns.some((pattern) => file.includes(pattern))
      : args.includes("--all") || !file.endsWith(".slow.test.ts");
  return { files: known.filter(isChosen), options };
}
