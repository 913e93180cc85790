// A subagent forks the saved history, so `--ephemeral` breaks the default spawn_agent:
// https://github.com/openai/codex/issues/41474. The history goes to a private home instead.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { homeDirectory } from "../../platform/user-directories.ts";
import type { AdapterInput } from "../adapter.ts";

export const LOGIN_FILE = "auth.json";

export function locateUserHome({ cwd, env }: AdapterInput): string {
  return resolve(cwd, env.CODEX_HOME || join(homeDirectory(env), ".codex"));
}

/** A login that is in no file, as in a keyring, can be reached only from the user's own home. */
export function needsUserHome(config: AdapterInput): boolean {
  const isLogin = config.payer.profile.kind === "login";
  return isLogin && !existsSync(join(locateUserHome(config), LOGIN_FILE));
}
