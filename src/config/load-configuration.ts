// Gathers a command's settings from its flags, the environment and both config files.
import type { Environment } from "../contract/runner.ts";
import type { RawSetting, Settings, SettingsTable } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { realDirectory } from "../platform/real-directory.ts";
import { checkValue, settingError } from "./check-value.ts";
import { findProjectConfig, locateUserConfig, readConfigFile } from "./config-files.ts";
import { resolveSettings } from "./resolve-settings.ts";

export interface Configuration {
  /** The workspace, with symlinks resolved. */
  cwd: string;
  projectConfigPath: string | null;
  userConfigPath: string;
  settings: Settings;
}

export function resolveWorkspace(flags: readonly RawSetting[]): string {
  const given = flags.find(({ key }) => key === general.cwd.key);
  if (!given) return process.cwd();
  const directory = realDirectory(String(checkValue(given, general.cwd)));
  if (directory) return directory;
  throw settingError(
    given,
    `names ${given.value}, which is not a directory`,
    "Create it, or name another.",
  );
}

/** Resolves flags, then variables, then the project file, then the user file. */
export async function loadConfiguration(
  table: SettingsTable,
  flags: readonly RawSetting[],
  env: Environment,
): Promise<Configuration> {
  const cwd = resolveWorkspace(flags);
  const ignoreProject = flags.some(({ key }) => key === general.noProjectConfig.key);
  const project = ignoreProject ? null : findProjectConfig(cwd);
  const user = locateUserConfig(env);
  const files = [
    ...(project ? await readConfigFile(project, "project-config") : []),
    ...(await readConfigFile(user, "user-config")),
  ];
  const settings = resolveSettings(table, { flags, env, files });
  return { cwd, projectConfigPath: project, userConfigPath: user, settings };
}
