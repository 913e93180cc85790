// Checks the files of `--expect`. This finds what no stream shows, such as a blocked write.
import { type BigIntStats, statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import type { RunResult } from "../../contract/result.ts";

interface Expectation {
  pattern: string;
  glob: Bun.Glob;
  text: string;
  /** The matching files before the run. */
  before: Map<string, string>;
}

function identifyFile({ ino, size, mtimeNs }: BigIntStats): string {
  return `${ino}:${size}:${mtimeNs}`;
}

function takeSnapshot(glob: Bun.Glob, cwd: string): Map<string, string> {
  const files = new Map<string, string>();
  try {
    for (const path of glob.scanSync({ cwd, absolute: true, dot: true })) {
      const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
      if (stats?.isFile()) files.set(path, identifyFile(stats));
    }
  } catch {
    // A directory that is missing or closed to us holds no match.
  }
  return files;
}

async function contains(path: string, text: string): Promise<boolean> {
  const wanted = Buffer.from(text);
  let carried = Buffer.alloc(0);
  for await (const chunk of Bun.file(path).stream()) {
    const bytes = Buffer.concat([carried, chunk]);
    if (bytes.includes(wanted)) return true;
    carried = bytes.subarray(-wanted.length);
  }
  return false;
}

async function isMet({ glob, text, before }: Expectation, cwd: string): Promise<boolean> {
  for (const [path, now] of takeSnapshot(glob, cwd)) {
    if (before.get(path) === now) continue;
    if (text === "" || (await contains(path, text).catch(() => false))) return true;
  }
  return false;
}

/** Notes what is there now, and returns the check to make after the run. */
export function watchExpectations(
  patterns: readonly string[],
  cwd: string,
): () => Promise<RunResult["expectations"]> {
  const expectations = patterns.map((pattern): Expectation => {
    const [files = "", ...text] = pattern.split("::");
    // Bun finds nothing for an absolute pattern that has no wildcard.
    const glob = new Bun.Glob(isAbsolute(files) ? relative(cwd, files) : files);
    return { pattern, glob, text: text.join("::"), before: takeSnapshot(glob, cwd) };
  });
  const check = async (expectation: Expectation): Promise<RunResult["expectations"][number]> => ({
    pattern: expectation.pattern,
    met: await isMet(expectation, cwd),
  });
  return () => Promise.all(expectations.map(check));
}
