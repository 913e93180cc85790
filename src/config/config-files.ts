// Finds the user's and the project's cli.toml, and reads their keys as raw settings.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../contract/runner.ts";
import type { RawSetting, Source } from "../contract/setting.ts";
import { configDirectory } from "../platform/user-directories.ts";

export function locateUserConfig(env: Environment): string {
  return join(configDirectory(env), "cli.toml");
}

/** The nearest `.prose/cli.toml` upward, without leaving the repository. */
export function findProjectConfig(directory: string): string | null {
  const path = join(directory, ".prose", "cli.toml");
  if (existsSync(path)) return path;
  const parent = dirname(directory);
  if (parent === directory || existsSync(join(directory, ".git"))) return null;
  return findProjectConfig(parent);
}

export async function readConfigFile(path: string, kind: Source["kind"]): Promise<RawSetting[]> {
  if (!existsSync(path)) return [];
  const { findKeyLine, readTomlFile } = await import("./toml-file.ts");
  const { text, table } = readTomlFile(path);
  const lines = text.split("\n");
  const directory = kind === "project-config" ? dirname(dirname(path)) : dirname(path);
  return Object.entries(table).map(([key, value]) => ({
    key,
    value,
    directory,
    source: {
      kind,
      // The line is found on demand: finding it for every key of a huge file would be slow.
      get location(): string {
        return `${path}:${Math.max(1, findKeyLine(lines, key) + 1)}`;
      },
    },
  }));
}
