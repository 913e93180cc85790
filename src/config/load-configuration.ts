// Finds and reads the project's cli.toml and the user's, and gathers a command's settings from
// them, its flags and the environment. It writes nothing.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import {
  type RawSetting,
  type Setting,
  Settings,
  type SettingsTable,
  type Source,
} from "../contract/setting.ts";
import { ARGV_KEY, general } from "../contract/settings.ts";
import { configDirectory, homeDirectory } from "../platform/environment.ts";
import { expandHome, listAncestors, realDirectory } from "../platform/paths.ts";
import {
  checkValue,
  resolveSettings,
  type SettingSources,
  settingError,
} from "./resolve-settings.ts";

const FILE_NAME = "cli.toml";
const DIRECTORY_VARIABLE = "PROSE_CONFIG_DIR";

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

/** The file's keys, not yet checked. Only the file of `--config` has to exist. */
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

/** The user's own cli.toml: ours, or one where later versions of the earlier runner keep it. */
export interface UserFile {
  /** The one file that is read. It may not exist. */
  path: string;
  /** Where `cli harness use` writes: `path`, unless PROSE_CONFIG_DIR has no file yet. */
  target: string;
  /** The file in PROSE_CONFIG_DIR. */
  named?: string;
  /** Every place for a user file. None of them is ever a project file. */
  places: string[];
}

function readNamedDirectory(env: Environment): string | undefined {
  const directory = expandHome(env[DIRECTORY_VARIABLE] ?? "", homeDirectory(env));
  if (directory === "") return undefined;
  // A relative path would make a file of any cloned repository the user's own.
  if (isAbsolute(directory) && (realDirectory(directory) || !existsSync(directory)))
    return directory;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${DIRECTORY_VARIABLE} must be the absolute path of a directory.`,
    source: DIRECTORY_VARIABLE,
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
async function warnOfSkippedFiles(
  { path, named, places }: UserFile,
  used: readonly RawSetting[],
): Promise<Warning[]> {
  // A file in PROSE_CONFIG_DIR overrides on purpose, so only a key that it lacks is lost.
  const isKept = ({ key, value }: RawSetting): boolean =>
    used.some((one) => one.key === key && (path === named || String(one.value) === String(value)));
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

export interface Configuration {
  /** The workspace, with symlinks resolved. */
  cwd: string;
  projectConfigPath: string | null;
  userConfigPath: string;
  settings: Settings;
  /** The `argv` of the `--config` file, not yet checked. */
  job?: RawSetting;
  /** What `settings` were resolved from. */
  sources: SettingSources;
  /** Resolves other sources by the same rules, as for a fallback. */
  resolve(sources: SettingSources): Promise<Settings>;
}

function readPathFlag(given: RawSetting, row: Setting, env: Environment): string {
  return expandHome(String(checkValue(given, row)), homeDirectory(env));
}

export function resolveWorkspace(flags: readonly RawSetting[], env: Environment): string {
  const given = flags.find(({ key }) => key === general.cwd.key);
  if (!given) return process.cwd();
  const named = readPathFlag(given, general.cwd, env);
  const directory = realDirectory(named);
  if (directory) return directory;
  const complaint = `names ${named}, which is not a directory`;
  throw settingError(given, complaint, "Create it, or name another.");
}

/** Resolves flags, then variables, then the project file or `--config`, then the user file. */
export async function loadConfiguration(
  table: SettingsTable,
  flags: readonly RawSetting[],
  env: Environment,
): Promise<Configuration> {
  const cwd = resolveWorkspace(flags, env);
  const named = flags.find(({ key }) => key === general.config.key);
  const ignoreProject = named || flags.some(({ key }) => key === general.noProjectConfig.key);
  const user = locateUserFile(env);
  const project = ignoreProject ? null : findProjectConfig(cwd, user.places);
  const inProject = project ? await readConfigFile(project, "project-config") : [];
  const own = await readConfigFile(user.path, "user-config");
  const namedPath = named && resolve(cwd, readPathFlag(named, general.config, env));
  const inNamed = namedPath ? await readConfigFile(namedPath, "named-config") : [];
  const job = inNamed.find(({ key }) => key === ARGV_KEY);
  const files = [...inNamed.filter((one) => one !== job), ...inProject, ...own];
  const sources = { flags, env, files, home: homeDirectory(env) };
  const skipped = await warnOfSkippedFiles(user, own);
  const settle = async (from: SettingSources): Promise<Settings> => {
    const settings = resolveSettings(table, from);
    const warnings = [...skipped, ...settings.warnings];
    if (project) {
      const { reviewProjectFile } = await import("./project-trust.ts");
      warnings.push(...reviewProjectFile(project, inProject, { table, settings, own, cwd }));
    }
    return new Settings(settings.given, settings.inapplicable, warnings);
  };
  const paths = { projectConfigPath: project, userConfigPath: user.path };
  return { cwd, ...paths, settings: await settle(sources), job, sources, resolve: settle };
}
