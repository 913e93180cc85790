// Claude's own sandbox, which keeps `--access workspace` for commands where ours cannot: its
// settings, the empty files that it leaves in the workspace, and what it says in a command's output.
// This removes such files, and changes no other.

import { existsSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { problem, RunnerError, unlessThrown } from "../../contract/errors.ts";
import { ALLOW_NAMESPACES } from "../../contract/host-faults.ts";
import { NO_UPDATE_CHECKS, type Reach } from "../../contract/reach.ts";
import type { Problem } from "../../contract/result.ts";
import { general } from "../../contract/settings.ts";
import { findOnPath } from "../../platform/environment.ts";
import { isLocalAddress } from "../../platform/network.ts";
import {
  expandHome,
  isWithinAny,
  listAncestors,
  listRealPaths,
  realDirectory,
} from "../../platform/paths.ts";
import { removeIfEmpty } from "../../platform/remove-tree.ts";
import { shellWords } from "../../platform/shell-words.ts";
import type { AdapterInput, HarnessEvent, Launch, LaunchRequest } from "../adapter.ts";
import { listGatewayVariables } from "../auth/profile.ts";
import { precedes } from "../install/versions.ts";
import { denyHost } from "../reading/steps.ts";
import { type ClaudeAccess, isInWorkspace } from "./access.ts";
import { parseRules } from "./rules.ts";
import { locateUserDirectory } from "./user-settings.ts";

/** The oldest version known to start a command as root: https://github.com/anthropics/claude-code/issues/79606 */
const ROOT_SINCE = "2.1.358";
const LINUX_PACKAGES = { bwrap: "bubblewrap", socat: "socat" };
const GO_WITHOUT = "In a throwaway container, --access full needs no sandbox.";

const NOT_REPLACED = ".claude-sandbox-noreplace";
const STAGING = ".cc-writes";
const IN_CLAUDE = [
  ...[STAGING, "settings.json", "settings.local.json", "launch.json", "scheduled_tasks.json"],
  ...["agents", "commands", "hooks", "loop.md", "output-styles", "routines", "skills", "workflows"],
];
const IN_GIT = [
  ...["config", "config.lock", "config.worktree", "hooks", "worktrees", "branches", "remotes"],
  ...["NOTES_MERGE_WORKTREE", "glab-cli", "objects/info/alternates"],
  ...["info", "lfs", "lfs/tmp", "objects/info", "objects/info/commit-graphs"].map((name) =>
    join(name, NOT_REPLACED),
  ),
];
/** Claude's sandbox guards each of these, if absent, by making it. Claude leaves some, and all if it is killed. */
const PLACEHOLDERS = [
  ...[".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".gitconfig", ".gitmodules"],
  ...[".ripgreprc", ".mcp.json", ".idea", ".vscode"],
  ...IN_CLAUDE.map((name) => join(".claude", name)),
  ...IN_GIT.map((name) => join(".git", name)),
];

function unavailable(reason: string, fix: string): RunnerError {
  return new RunnerError("SANDBOX_UNAVAILABLE", {
    reason: `On this route, --access workspace needs Claude's own sandbox, which ${reason}.`,
    action: `${fix} ${GO_WITHOUT}`,
    source: "--access",
  });
}

/** The allowed hosts, in lower case and in ASCII, as Claude's proxy sees them. */
function listDomains({ access, settings }: AdapterInput): string[] {
  return access.hosts.map((entry) => {
    const host = new URL(`http://${entry}`).hostname.replace(/\.$/, "");
    if (!isLocalAddress(host)) return host + (/:\d+$/.exec(entry)?.[0] ?? "");
    throw settings.reject(
      general.allowHosts,
      `Claude's own sandbox cannot reach ${entry}: it opens no loopback, private or IPv6 address.`,
      "Remove it, or use a key on Linux with the meter, where prose's sandbox can.",
    );
  });
}

/** Throws if a host is out of the sandbox's reach, or a program that it needs is missing. */
export function checkOwnSandbox(config: AdapterInput): void {
  listDomains(config);
  if (process.platform !== "linux") return;
  const missing = Object.entries(LINUX_PACKAGES).flatMap(([program, name]) =>
    findOnPath(program, config.env) ? [] : name,
  );
  if (missing.length === 0) return;
  throw unavailable(
    `needs ${missing.join(" and ")} on PATH`,
    `Use the system's package manager, as in \`sudo apt-get install ${missing.join(" ")}\`.`,
  );
}

/**
 * Claude starts bwrap, git and its shell outside the sandbox, so it must not find one that the agent
 * wrote. Commands get the whole PATH back, with the other variables that are only theirs.
 */
function planVariables(whole: string, reach: Reach, script: string): Pick<Launch, "env" | "files"> {
  const isSafe = (entry: string): boolean =>
    entry.startsWith("/") && !isWithinAny(reach.writable, realDirectory(entry) ?? entry);
  const PATH = whole.split(delimiter).filter(isSafe).join(delimiter);
  // Under zsh, the script that 2.1.243 wraps a command in loses its exit code.
  const shell = process.platform === "linux" && findOnPath("bash", { PATH });
  // The agent may call a server of its own at 0.0.0.0.
  const unproxied = 'NO_PROXY="$NO_PROXY,0.0.0.0" no_proxy="$no_proxy,0.0.0.0"';
  return {
    env: {
      ...NO_UPDATE_CHECKS,
      PATH,
      CLAUDE_ENV_FILE: script,
      ...(shell && { CLAUDE_CODE_SHELL: shell }),
    },
    files: { [script]: `export PATH=${shellWords([whole])}\nexport ${unproxied}\n` },
  };
}

/** The placeholders that are absent now, each before the directory that holds it. */
function listPlaceholders(access: ClaudeAccess): string[] {
  const { cwd, home, directories, denied, userDenied } = access;
  const roots = [...listAncestors(cwd), ...directories];
  const ruled = parseRules([...denied, ...userDenied]).flatMap(({ tool, pattern }) =>
    tool === "Edit" && pattern ? resolve(cwd, expandHome(pattern, home)) : [],
  );
  const fixed = roots.flatMap((root) => PLACEHOLDERS.map((name) => join(root, name)));
  return [...new Set([...fixed, ...ruled].flatMap(listAncestors))]
    .filter((path) => isInWorkspace(path, access) && !existsSync(path))
    .sort((a, b) => b.length - a.length);
}

export function planOwnSandbox(
  config: AdapterInput,
  access: ClaudeAccess,
  { admitted, directory, route }: LaunchRequest,
  reach: Reach,
): Pick<Launch, "env" | "files" | "placeholders"> & { settings: object } {
  const isRoot = process.platform === "linux" && process.getuid?.() === 0;
  if (isRoot && precedes(admitted.version, ROOT_SINCE)) {
    const fix = `Update Claude Code to ${ROOT_SINCE}, or run prose as another user.`;
    throw unavailable(`starts no command as root in ${admitted.version}`, fix);
  }
  const own = listRealPaths([directory.path, locateUserDirectory(config)]);
  const filesystem = {
    allowWrite: reach.writable,
    denyWrite: access.guarded,
    denyRead: [...reach.closed, ...own, ...access.hidden],
    allowRead: access.readable,
  };
  const odd = Object.values(filesystem)
    .flat()
    .find((path) => /[*?[\]]/.test(path));
  if (odd) throw unavailable(`would take ${odd} for a pattern`, "Rename it, without * ? [ or ].");
  // These sockets lead to Claude's proxy. With their whole directory shown, 2.1.243 could not write in it.
  const sockets = join(directory.temporary, "claude-*.sock");
  const { profile } = config.payer;
  const secrets = [
    ...Object.keys(route.variables),
    ...listGatewayVariables(profile),
    ...(profile.certificateVariables ?? []),
    // The adapter may move a key here.
    "ANTHROPIC_AUTH_TOKEN",
  ];
  const sandbox = {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    autoAllowBashIfSandboxed: true,
    filesystem: { ...filesystem, allowRead: [...filesystem.allowRead, sockets] },
    network: { allowedDomains: listDomains(config), strictAllowlist: true },
    credentials: { envVars: secrets.map((name) => ({ name, mode: "deny" })) },
  };
  const variables = planVariables(
    config.env.PATH ?? "",
    reach,
    join(directory.path, "variables.sh"),
  );
  return { ...variables, placeholders: listPlaceholders(access), settings: { sandbox } };
}

/** Claude also makes its staging directory wherever its shell has moved, which no record tells. */
export function removeStagingDirectories({ cwd, directories }: ClaudeAccess): void {
  const glob = new Bun.Glob(`*/**/.claude/${STAGING}`);
  for (const root of [cwd, ...directories]) {
    const options = { cwd: root, dot: true, onlyFiles: false, absolute: true };
    // A directory that cannot be read is no reason to fail the run.
    const found = unlessThrown(() => [...glob.scanSync(options)]) ?? [];
    for (const path of found.flatMap((each) => [each, dirname(each)])) removeIfEmpty(path);
  }
}

/** Claude goes on after a command that its sandbox could not start, and ends with a success. */
export function findSandboxFault(output: string): Problem | undefined {
  const words = /^Exit code \d+\n((?:bwrap|apply-seccomp|sandbox-exec): .*)/.exec(output)?.[1];
  if (!words) return undefined;
  const fix = process.platform === "linux" ? ALLOW_NAMESPACES : "Run prose outside any sandbox.";
  return problem("SANDBOX_UNAVAILABLE", {
    reason: `Claude's own sandbox cannot start a command: ${words}`,
    action: `${fix} ${GO_WITHOUT}`,
  });
}

export function findRefusedHosts(output: string): HarnessEvent[] {
  const report = /<sandbox_violations>.*/s.exec(output)?.[0] ?? "";
  const refusals = report.matchAll(/^deny network-outbound ([\w.-]+|\[[\da-f:]+\]):\d+/gm);
  return [...new Set(refusals.map(([, host = ""]) => host))].map((one) => denyHost("Claude", one));
}
