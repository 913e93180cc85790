// What the agent may do, and who holds it to that. Each adapter maps the answer to its own switches.
import { existsSync } from "node:fs";
import type { AccessReport } from "../contract/result.ts";
import type { AccessLevel, Setting, Settings } from "../contract/setting.ts";
import { general, PERMISSION_MODE_KEY } from "../contract/settings.ts";
import type { Access, ConfiguredAdapter } from "./adapter.ts";
import type { Payer } from "./auth/profile.ts";
import { resolveDirectories } from "./extra-directories.ts";
import type { Harness } from "./harness.ts";

/** Our sandbox keeps the key outside, which only the meter can do. */
export function canSandbox(payer: Payer): boolean {
  return process.platform === "linux" && payer.meteredProvider !== undefined;
}

function needsSandbox(level: AccessLevel | undefined, { keeps }: Harness, payer: Payer): boolean {
  if (level === undefined || level === "full") return false;
  if (!keeps.includes(level)) return true;
  // Ours is the better one: it also confines the gates and the MCP servers.
  return level === "workspace" && canSandbox(payer);
}

export function listWritable(settings: Settings, cwd: string): string[] {
  const paths = settings.paths(general.allowWrite, cwd);
  return resolveDirectories(general.allowWrite, { settings, cwd }, paths);
}

function listReadable(settings: Settings, cwd: string): string[] {
  const paths = settings.paths(general.allowRead, cwd);
  const missing = paths.find((path) => !existsSync(path));
  if (!missing) return paths;
  const reason = `${missing} does not exist.`;
  throw settings.reject(general.allowRead, reason, "Create it, or remove it here.");
}

/** Someone who passes one of these flags believes that the run is confined. */
function refuseLoneFlag(row: Setting, settings: Settings): void {
  if (settings.source(row).kind !== "flag") return;
  const reason = `--${row.flag} widens the sandbox, and this run has none.`;
  throw settings.reject(row, reason, "Use it with --access workspace, or remove it.");
}

function nameLevel(level: AccessLevel, replaced: (string | false | undefined)[]): string {
  const options = replaced.filter(Boolean).join(" and ");
  return `--access ${level}${options && ` in place of ${options}`}`;
}

export function chooseAccess(
  harness: Harness,
  payer: Payer,
  settings: Settings,
  cwd: string,
): Access {
  const named = settings.get(general.access) ?? (harness.keeps.length ? undefined : "workspace");
  const modeRow = harness.settings.find(({ key }) => key === PERMISSION_MODE_KEY);
  const mode = modeRow?.grants?.(settings.get(modeRow));
  // Both are left only where a project's mode stands in for the user's level, whose sandbox stays.
  const level = mode ? undefined : named;
  const isSandboxed = settings.get(general.sandbox) || needsSandbox(named, harness, payer);
  const hasSandbox = isSandboxed || level === "workspace";
  if (!hasSandbox) refuseLoneFlag(general.allowHosts, settings);
  if (!hasSandbox && mode === "full") refuseLoneFlag(general.allowRead, settings);
  const modeOption = mode && "--permission-mode";
  return {
    level,
    isSandboxed,
    writable: listWritable(settings, cwd),
    readable: listReadable(settings, cwd),
    hosts: hasSandbox ? settings.get(general.allowHosts) : [],
    toLevel: {
      workspace: nameLevel("workspace", [modeOption]),
      full: nameLevel("full", [modeOption, settings.get(general.sandbox) && "--sandbox"]),
    },
  };
}

export function describeAccess(
  { level = "read", isSandboxed }: Access,
  { customAccess }: ConfiguredAdapter,
): AccessReport {
  // Inside the sandbox, a harness that holds nothing back still reaches only the workspace.
  const reached = isSandboxed && level === "full" ? "workspace" : level;
  const keptBy = customAccess ?? (level === "full" ? "nobody" : "harness");
  return { level: customAccess ? "custom" : reached, keptBy: isSandboxed ? "prose" : keptBy };
}
