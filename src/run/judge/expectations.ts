// Checks the files of `--expect`. This finds what no stream shows, such as a blocked write.
import { statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import type { RunResult } from "../../contract/result.ts";

/** By path, a text for each matching file that changes when the file does. */
function takeSnapshot(glob: Bun.Glob, cwd: string): Map<string, string> {
  const files = new Map<string, string>();
  try {
    for (const path of glob.scanSync({ cwd, absolute: true, dot: true })) {
      const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
      if (stats?.isFile()) files.set(path, `${stats.ino}:${stats.size}:${stats.mtimeNs}`);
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

function watchPattern(pattern: string, cwd: string): () => Promise<boolean> {
  const [files = "", ...rest] = pattern.split("::");
  const text = rest.join("::");
  // Bun finds nothing for an absolute pattern that has no wildcard.
  const glob = new Bun.Glob(isAbsolute(files) ? relative(cwd, files) : files);
  const before = takeSnapshot(glob, cwd);
  return async () => {
    for (const [path, now] of takeSnapshot(glob, cwd)) {
      if (before.get(path) === now) continue;
      if (text === "" || (await contains(path, text).catch(() => false))) return true;
    }
    return false;
  };
}

/** Notes what is there now, and returns the check to make after the run. */
export function watchExpectations(
  patterns: readonly string[],
  cwd: string,
): () => Promise<RunResult["expectations"]> {
  const watched = patterns.map((pattern) => ({ pattern, isMet: watchPattern(pattern, cwd) }));
  return () =>
    Promise.all(watched.map(async ({ pattern, isMet }) => ({ pattern, met: await isMet() })));
}
