// Finds the project's cli.toml, and reads the keys of a config file as raw settings.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { RawSetting, Source } from "../contract/setting.ts";
import { listAncestors } from "../platform/paths.ts";

export const FILE_NAME = "cli.toml";

/** The nearest `.prose/cli.toml` upward, without leaving the repository, unless it is a user file. */
export function findProjectConfig(cwd: string, userFiles: readonly string[]): string | null {
  for (const directory of listAncestors(cwd)) {
    const path = join(directory, ".prose", FILE_NAME);
    if (existsSync(path)) {
      const isSame = (own: string): boolean =>
        existsSync(own) && realpathSync(own) === realpathSync(path);
      return userFiles.some(isSame) ? null : path;
    }
    if (existsSync(join(directory, ".git"))) break;
  }
  return null;
}

export async function readConfigFile(path: string, kind: Source["kind"]): Promise<RawSetting[]> {
  if (kind !== "named-config" && !existsSync(path)) return [];
  const { findKeyLine, readTomlFile } = await import("./toml-file.ts");
  const { text, table } = readTomlFile(path);
  const lines = text.split("\n");
  const directory = basename(dirname(path)) === ".prose" ? dirname(dirname(path)) : dirname(path);
  return Object.entries(table).map(([key, value]) => ({
    key,
    value,
    directory,
    savedFor: table.harness === undefined ? undefined : String(table.harness),
    source: {
      kind,
      // The line is found on demand: finding it for every key of a huge file would be slow.
      get location(): string {
        return `${path}:${Math.max(1, findKeyLine(lines, key) + 1)}`;
      },
    },
  }));
}
