// Which CODEX_HOME a run uses. A private one keeps its history out of the user's. `--ephemeral`
// would too, but it breaks spawn_agent's forks: https://github.com/openai/codex/issues/41474.
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { homeDirectory } from "../../platform/user-directories.ts";
import type { AdapterInput } from "../adapter.ts";

const LOGIN_FILE = "auth.json";

export function locateUserHome({ cwd, env }: AdapterInput): string {
  return resolve(cwd, env.CODEX_HOME || join(homeDirectory(env), ".codex"));
}

/** Codex saves a refreshed token through the link, so the login never has a second copy. */
export function linkLogin(home: string, config: AdapterInput): void {
  rmSync(join(home, LOGIN_FILE), { force: true });
  symlinkSync(join(locateUserHome(config), LOGIN_FILE), join(home, LOGIN_FILE));
}

/** A login that is in no file, as in a keyring, can be reached only from the user's own home. */
export function needsUserHome(config: AdapterInput): boolean {
  const isLogin = config.payer.profile.kind === "login";
  return isLogin && !existsSync(join(locateUserHome(config), LOGIN_FILE));
}
