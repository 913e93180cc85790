// Keeps a sandboxed agent from leaving settings for the next run.
import { lstatSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { problem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";

const MAX_PROJECT_FILE_BYTES = 1024 * 1024;

/** What a later run would take for its settings here. Undefined if there is no such file. */
function readProjectFile(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_PROJECT_FILE_BYTES
      ? readFileSync(path, "latin1")
      : "unreadable";
  } catch {
    return undefined;
  }
}

/**
 * A `.prose/` that does not exist yet cannot be mounted read-only. Call the result once nothing
 * runs any more: it sets aside a project file that has appeared, and returns the run's failure.
 */
export function watchProjectFiles(roots: readonly string[]): () => Problem | undefined {
  const watched = roots.map((root) => {
    const path = join(root, ".prose", "cli.toml");
    return { directory: join(root, ".prose"), path, before: readProjectFile(path) };
  });
  return () => {
    const changed = watched.filter(
      ({ path, before }) => ![before, undefined].includes(readProjectFile(path)),
    );
    const moved = changed.map(({ directory, path }) => {
      // Through a link, we would rename a file that the agent could not.
      const planted = lstatSync(directory).isSymbolicLink() ? directory : path;
      const aside = `${planted}.refused-${crypto.randomUUID().slice(-6)}`;
      renameSync(planted, aside);
      return aside;
    });
    if (!changed[0]) return undefined;
    return problem("PERMISSION_DENIED", {
      reason: `The agent wrote ${changed[0].path}, which would steer later runs. It was moved to ${moved.join(", ")}.`,
      action: "Read it, and delete it or move it back.",
      tool: "sandbox",
    });
  };
}
