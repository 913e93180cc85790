// The real Codex. To use another version than the newest, import its pin or versions.ts.

import { inMountNamespace } from "../../support/needs.ts";
import { findPinned } from "../../support/pins.ts";
import { RealRig } from "../../support/rigs.ts";
import type { Script } from "../../support/scripted-model.ts";
import { version as NEWEST } from "./pins/0.177.4/package.json";

/** npm's launcher, which is what users have on PATH. */
export function realCodex(version = NEWEST) {
  return findPinned(import.meta.dir, version, "@openai/codex/bin/codex.js");
}

/** The words before a command that keep root's own secrets from it, which 0.149.0 cannot hide. */
export const WITHOUT_ROOTS_SECRETS =
  process.getuid() === 0
    ? inMountNamespace("find /etc -type f ! -perm -o=r -exec mount --bind /dev/null {} ';'")
    : [];

export function codexRig(script: Script, version?: string) {
  return new RealRig("codex", realCodex(version), script);
}
