import { resolve } from "node:path";
import type { Setting } from "../contract/setting.ts";
import { realDirectory } from "../platform/real-directory.ts";
import type { AdapterInput } from "./adapter.ts";

/** The real paths of the directories that a list setting grants, relative to the workspace. */
export function resolveDirectories(
  row: Setting<readonly string[]>,
  { settings, cwd }: AdapterInput,
): string[] {
  return settings.get(row).map((named) => {
    const path = resolve(cwd, named);
    const directory = realDirectory(path);
    if (directory) return directory;
    throw settings.reject(row, `${path} is not a directory.`, "Create it, or remove it here.");
  });
}
