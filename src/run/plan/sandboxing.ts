// From a run's settings to the policy of its sandbox, if this machine can make one.
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { inheritEnvironment } from "../../harness/auth/child-environment.ts";
import { chooseDirectRoute } from "../../harness/auth/route.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { Redactor } from "../../platform/redaction.ts";
import { blameSlip, findPathSlip } from "../../platform/slips.ts";
import { homeDirectory } from "../../platform/user-directories.ts";
import { findBubblewrap } from "../../sandbox/bubblewrap.ts";
import { findSpecialEntries, isDotenv } from "../../sandbox/workspace-entries.ts";
import { confineProbes } from "../confinement.ts";
import type { Draft } from "./draft.ts";
import { surveyRepositories } from "./repositories.ts";

const WRITABLE_BY_ALL = 0o002;

/** Someone who passes one of these believes that the run is confined. */
function refuseLoneFlags(settings: Settings): void {
  const row = [general.allowHosts, general.allowRead].find(
    (one) => settings.source(one).kind === "flag",
  );
  if (row)
    throw settings.reject(
      row,
      `--${row.flag} widens the sandbox, and this run has none.`,
      "Add --sandbox, or remove it.",
    );
}

function listAllowedPaths(settings: Settings, cwd: string): string[] {
  const paths = settings.paths(general.allowRead, cwd);
  const missing = paths.find((path) => !existsSync(path));
  if (!missing) return paths;
  const slip = findPathSlip(missing);
  const reason = `${missing} ${blameSlip("does not exist", slip)}.`;
  throw settings.reject(general.allowRead, reason, slip?.fix ?? "Create it, or remove it here.");
}

function refuseWholeHome(paths: string[], home: string, settings: Settings): void {
  const whole = paths.find((path) => ["/", realDirectory(home)].includes(realpathSync(path)));
  if (!whole) return;
  const reason = `The sandbox would show ${whole}, and with it the whole of your home directory.`;
  throw settings.reject(general.sandbox, reason, "Name, or work in, a directory below it.");
}

function refusePassedKey({ harness, selection, request: { env, settings } }: Draft): void {
  if (!harness || !selection) return;
  const keys = new Redactor(
    Object.values(chooseDirectRoute(selection.payer, settings, env).variables),
  );
  const inherited = Object.entries(inheritEnvironment(env, settings, harness));
  const [name] = inherited.find(([, value = ""]) => keys.label(value) !== value) ?? [];
  if (!name) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${name} holds the provider's key, which the sandbox must keep from the agent.`,
    source: name,
    action: "Unset it, or take it out of --pass-env.",
  });
}

/** Inside, root has only an owner's rights. */
function warnOfOtherOwners(writable: string[]): Warning[] {
  return writable.flatMap((path) => {
    const { uid, mode } = statSync(path);
    if (process.getuid?.() !== 0 || uid === 0 || mode & WRITABLE_BY_ALL) return [];
    const message = `${path} belongs to the user ${uid}, so the sandbox of a run as root cannot write there. Run prose as that user.`;
    return [{ code: "WRITES_REFUSED", message }];
  });
}

export async function planSandbox(draft: Draft): Promise<void> {
  const { settings, cwd, env } = draft.request;
  if (!settings.get(general.sandbox)) return refuseLoneFlags(settings);
  const home = resolve(homeDirectory(env));
  const writable = [cwd, ...(draft.selection?.configured.extraDirectories ?? [])];
  const allowed = listAllowedPaths(settings, cwd);
  refuseWholeHome([...writable, ...allowed], home, settings);
  refusePassedKey(draft);
  const special = writable.flatMap(findSpecialEntries);
  const dotenvFiles = special.filter(isDotenv);
  const nested = special.filter((path) => !dotenvFiles.includes(path));
  const { guarded, readable } = surveyRepositories(writable, nested, settings);
  draft.warnings.push(...warnOfOtherOwners(writable));
  const hosts = settings.get(general.allowHosts);
  const bwrap = findBubblewrap(env.PATH ?? "", writable);
  draft.sandbox = {
    bwrap,
    home,
    writable,
    guarded,
    dotenvFiles,
    readable: [...allowed, ...readable],
    programs: [...(draft.selection?.configured.helperPrograms ?? [])],
    hosts,
  };
  if (draft.selection) confineProbes(draft.sandbox, draft.selection.payer, draft);
}
