// What a test or a demo needs follows from what it imports, directly or through other files:
// a package.json in test/ is installed, and a file of test/support/binaries/ is built.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execute, ROOT } from "../script.ts";
import { ensureBuilt } from "./binaries.ts";

export interface Needs {
  /** Directories, relative to the repository. */
  packages: string[];
  binaries: string[];
}

const transpiler = new Bun.Transpiler({ loader: "ts" });

function listImports(file: string): string[] {
  if (!/^(test|examples)\/.*\.ts$/.test(file)) return [];
  return transpiler
    .scanImports(readFileSync(join(ROOT, file), "utf8"))
    .filter(({ path }) => path.startsWith("."))
    .map(({ path }) => join(dirname(file), path));
}

/** `files` are relative to the repository. */
export function findNeeds(files: string[]): Needs {
  const reached = new Set(files);
  for (const file of reached) for (const imported of listImports(file)) reached.add(imported);
  const capture = (pattern: RegExp): string[] =>
    [...reached].flatMap((file) => pattern.exec(file)?.[1] ?? []).sort();
  return {
    packages: capture(/^(test\/.*)\/package\.json$/),
    binaries: capture(/^test\/support\/binaries\/(.*)\.ts$/),
  };
}

export function meetNeeds(files: string[]): void {
  const { packages, binaries } = findNeeds(files);
  if (packages.length > 0) execute([process.execPath, "build/setup.mjs", ...packages], ROOT);
  for (const name of binaries) ensureBuilt(name);
}
