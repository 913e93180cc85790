// Which cli.toml is the user's own: ours, or one where later versions of the earlier runner keep it.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import type { RawSetting } from "../contract/setting.ts";
import { expandHome } from "../platform/paths.ts";
import { realDirectory } from "../platform/real-directory.ts";
import { configDirectory, homeDirectory } from "../platform/user-directories.ts";
import { FILE_NAME, readConfigFile } from "./config-files.ts";

const VARIABLE = "PROSE_CONFIG_DIR";

export interface UserFile {
  /** The one file that is read. It may not exist. */
  path: string;
  /** Where `cli harness use` writes: `path`, unless the variable names a directory with no file yet. */
  target: string;
  /** The file in the variable's directory. */
  named?: string;
  /** Every place for a user file. None of them is ever a project file. */
  places: string[];
}

function readNamedDirectory(env: Environment): string | undefined {
  const directory = expandHome(env[VARIABLE] ?? "", homeDirectory(env));
  if (directory === "") return undefined;
  // A relative path would make a file of any cloned repository the user's own.
  if (isAbsolute(directory) && (realDirectory(directory) || !existsSync(directory)))
    return directory;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${VARIABLE} must be the absolute path of a directory.`,
    source: VARIABLE,
    action: `Set it to the directory that holds your ${FILE_NAME}, or unset it.`,
  });
}

export function locateUserFile(env: Environment): UserFile {
  const directory = readNamedDirectory(env);
  const named = directory && join(directory, FILE_NAME);
  const ours = join(configDirectory(env), FILE_NAME);
  const inHome = join(homeDirectory(env), ".prose", FILE_NAME);
  // As in the earlier runner, the variable replaces ~/.prose: a script sets it to avoid that file.
  const ranked = named ? [named, ours] : [ours, inHome];
  const path = ranked.find(existsSync) ?? named ?? ours;
  return { path, target: named ?? path, named, places: [...new Set([...ranked, inHome])] };
}

/** Warns of each other user file that holds a setting which `used`, the file in use, does not. */
export async function warnOfSkippedFiles(
  { path, named, places }: UserFile,
  used: readonly RawSetting[],
): Promise<Warning[]> {
  // A file that the variable names overrides on purpose, so only a key that it lacks is lost.
  const isKept = (other: RawSetting): boolean =>
    used.some(
      ({ key, value }) =>
        key === other.key && (path === named || String(value) === String(other.value)),
    );
  const warnings: Warning[] = [];
  for (const skipped of places.filter((place) => place !== path)) {
    const lost = await readConfigFile(skipped, "user-config").then(
      (settings) => settings.filter((other) => !isKept(other)).map(({ key }) => key),
      () => ["its settings"],
    );
    if (lost.length === 0) continue;
    const message = `${skipped} is not read, since your config file is ${path}. Move ${lost.join(", ")} there, or remove the other file.`;
    warnings.push({ code: "USER_FILE_SKIPPED", message });
  }
  return warnings;
}
