import { isAbsolute, join } from "node:path";
import type { Environment } from "../contract/runner.ts";

export function homeDirectory(env: Environment): string {
  return env.HOME || process.getBuiltinModule("node:os").homedir();
}

function locate(env: Environment, variable: string, linux: string, macos: string): string {
  const base = env[variable];
  if (base && isAbsolute(base)) return join(base, "openprose");
  return join(homeDirectory(env), process.platform === "darwin" ? macos : linux);
}

export function configDirectory(env: Environment): string {
  const macos = "Library/Application Support/OpenProse";
  return locate(env, "XDG_CONFIG_HOME", ".config/openprose", macos);
}

export function stateDirectory(env: Environment): string {
  const macos = "Library/Application Support/openprose";
  return join(locate(env, "XDG_STATE_HOME", ".local/state/openprose", macos), "cli");
}

export function cacheDirectory(env: Environment): string {
  return locate(env, "XDG_CACHE_HOME", ".cache/openprose", "Library/Caches/openprose");
}
