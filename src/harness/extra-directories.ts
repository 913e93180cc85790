import { resolve } from "node:path";
import type { Setting } from "../contract/setting.ts";
import { realDirectory } from "../platform/real-directory.ts";
import type { Choice } from "./adapter.ts";

/** The real paths of the directories that a list setting grants, relative to the workspace. */
export function extraDirectories(row: Setting<readonly string[]>, choice: Choice): string[] {
  return choice.settings.get(row).map((given) => {
    const path = resolve(choice.cwd, given);
    const directory = realDirectory(path);
    if (directory) return directory;
    throw choice.settings.reject(
      row,
      `${path} is not a directory.`,
      "Create it, or remove it here.",
    );
  });
}
