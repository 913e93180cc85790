// Works around Codex's own sandbox. That guards a few names in each writable directory by mounting
// over them: it makes the absent ones for a command, and leaves them if the command is cut short.
// Where one must last the whole run, we make it. A fault of the sandbox shows only in a command's
// output, or in a try with `codex sandbox`, which takes too long to make before every run.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { problem, systemErrorCode } from "../../contract/errors.ts";
import { ALLOW_NAMESPACES } from "../../contract/host-faults.ts";
import type { Problem } from "../../contract/result.ts";
import { listLinksTo } from "../../platform/paths.ts";
import type { Guardian } from "../../process/guardian.ts";
import type { SlowProbe } from "../adapter.ts";
import type { Probe } from "../install/versions.ts";
import { type CodexAccess, listGranted, listMountPoints, selectPermissions } from "./access.ts";
import { HELPERS } from "./config.ts";

/**
 * Each run holds a directory with an empty one of this name, so that a parallel run cannot remove
 * it. The digit tells the last run whether we made the directory (1), and its parent too (2).
 */
const HOLD = /^\.prose-run-([0-2])-/;
const MAX_ATTEMPTS = 3;

/** A fault is the whole of a command's output. A program that goes on to print more did start. */
const FAULTS = [
  /^((?:bwrap|sandbox-exec|error building bubblewrap command): .+)$/,
  /^thread '.+ panicked at (?:\S*\/)?linux-sandbox\/.+\s+(.+)/,
];

const GUARDED_PATH = /^bwrap: .*\/\.(git|codex|agents|aws)\b/;
const LASTING_CAUSE = /Permission denied|not permitted|Read-only file system|No space left/;

/** The first row that fits decides. Any other fault is taken to be about namespaces. */
const FIXES: readonly [RegExp, string][] = [
  [/symlink/, "Remove the link, or replace it with a copy of its target."],
  [/^sandbox-exec/, "Start prose outside any other sandbox: macOS cannot nest them."],
  [/bubblewrap is unavailable/, "Install bubblewrap with the system's package manager."],
  [GUARDED_PATH, "Make the directory writable that holds this path."],
];

/** These are removed after a run, since even an empty .git makes tools take its directory for a repository. */
export function listAbsentMountPoints({ grants }: CodexAccess): string[] {
  return listMountPoints(listGranted(grants, "write")).filter((path) => !existsSync(path));
}

/** Whether the path is absent, or a directory with nothing in it but runs' holds. */
function isUnused(path: string): boolean {
  try {
    return readdirSync(path).every((name) => HOLD.test(name));
  } catch (error) {
    return systemErrorCode(error) === "ENOENT";
  }
}

/**
 * Two runs that make and remove the same mount point lose commands, since Codex coordinates this
 * through TMPDIR, which is private to each. It leaves alone a directory that has something in it.
 */
export function listContestedMountPoints(shared: readonly string[]): string[] {
  return process.platform === "linux" ? listMountPoints(shared).filter(isUnused) : [];
}

/** The Linux sandbox cannot mount over a symbolic link, and then starts no command at all. */
export function listLinkedMountPoints(directories: readonly string[]): string[] {
  if (process.platform !== "linux") return [];
  return listMountPoints(directories).filter((path) => listLinksTo(path).includes(path));
}

/** The run's own TMPDIR gets mount points too, and no other run can have left them there. */
export function wasCommandCutShort(temporary: string): boolean {
  return listMountPoints([temporary]).some((path) => existsSync(path));
}

/** How many of the path and its parent prose has made, or must make. */
function countOwnLevels(path: string): number {
  if (!existsSync(dirname(path))) return 2;
  if (!existsSync(path)) return 1;
  return Math.max(0, ...readdirSync(path).map((name) => Number(HOLD.exec(name)?.[1] ?? 0)));
}

/** Makes the directory, with a hold in it. Returns what to remove at the end if it is empty, innermost first. */
export function holdDirectory(
  path: string,
  guardian: Pick<Guardian, "expectPlaceholders">,
): string[] {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    try {
      const levels = countOwnLevels(path);
      const hold = join(path, `.prose-run-${levels}-${crypto.randomUUID().slice(-10)}`);
      const made = [hold, ...[path, dirname(path)].slice(0, levels)];
      guardian.expectPlaceholders(made);
      mkdirSync(hold, { recursive: true });
      return made;
    } catch {
      // A parallel run has just removed the directory, or its parent is not ours to write in.
    }
  }
  return [];
}

/** Codex's launcher prints warnings about its helper programs, whether or not the sandbox starts. */
function dropWarnings(output: string): string {
  return output.replace(/^WARNING: .*/gm, "").trim();
}

/** The sandbox's own complaint, if that is what a failed command printed. */
export function findSandboxFault(output: string): string | undefined {
  const text = dropWarnings(output);
  return FAULTS.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
}

/** Whether another Codex removed a mount point that this one was about to use. */
export function isRace(fault: string): boolean {
  return GUARDED_PATH.test(fault) && !LASTING_CAUSE.test(fault);
}

function explainSandboxFault(fault: string | undefined): Problem | undefined {
  if (!fault) return undefined;
  const fix = FIXES.find(([pattern]) => pattern.test(fault))?.[1] ?? ALLOW_NAMESPACES;
  return problem("SANDBOX_UNAVAILABLE", {
    reason: `Codex can run no command: ${fault}`,
    action: `${fix} Or, in a throwaway container, use --access full in place of any other level or mode.`,
  });
}

/** `home` must lie outside the probe's TMPDIR, or Codex makes no helper programs. */
export function planSandboxProbe(access: CodexAccess, home: string): SlowProbe {
  const grants: CodexAccess["grants"] = { ...access.grants, [join(home, HELPERS)]: "read" };
  return {
    args: ["sandbox", ...selectPermissions({ ...access, grants }), "--", "true"],
    env: { CODEX_HOME: home },
    placeholders: listAbsentMountPoints(access),
    explain(output): Problem | undefined {
      const fault = findSandboxFault(output);
      return fault && !isRace(fault) ? explainSandboxFault(fault) : undefined;
    },
  };
}

/** Tries the sandbox, and fails if it cannot start. `seen` is a command's fault, which stands if the try proves nothing. */
export async function confirmSandboxFault(
  seen: string | undefined,
  { args, env, explain }: SlowProbe,
  probe: Probe,
): Promise<Problem | undefined> {
  const { code, output } = await probe(args, env);
  if (code !== 0) return explain(output) ?? explainSandboxFault(seen);
  return dropWarnings(output) === "" ? undefined : explainSandboxFault(seen);
}
