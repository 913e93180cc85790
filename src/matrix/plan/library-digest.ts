// A suite may lie in its kernel's library. An edit to its file or its checks must outdate no run.
import { join } from "node:path";
import type { Library } from "../../contract/kernel.ts";
import { digestLibrary } from "../../kernel/library.ts";
import { isWithin, isWithinAny } from "../../platform/paths.ts";
import { locateBeside, RELATIVE, SCRIPT } from "../suite/commands.ts";
import type { Matrix } from "../suite/matrix-file.ts";

export function digestWithoutSuite({ directory, files }: Library, matrix: Matrix): string {
  const words = new Set(matrix.cases.flatMap(({ check }) => check?.words ?? []));
  const scorers = [...words].filter((word) => RELATIVE.test(word) || SCRIPT.test(word));
  const own = new Set([`./${matrix.title}`, ...scorers].map((word) => locateBeside(matrix, word)));
  const hidden = [...matrix.hidden].filter(
    (path) => path !== directory && isWithin(directory, path),
  );
  const isOwn = (path: string): boolean => own.has(path) || isWithinAny(hidden, path);
  return digestLibrary(files.filter(({ path }) => !isOwn(join(directory, path))));
}
