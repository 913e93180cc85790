// From a run's settings to the policy of its sandbox: ours, if this machine can make one, or the
// harness's. It refuses what no sandbox can keep, and only reads files.
import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { canSandbox, listWritable } from "../harness/access.ts";
import { type Access, option } from "../harness/adapter.ts";
import { inheritEnvironment } from "../harness/auth/child-environment.ts";
import type { Payer } from "../harness/auth/profile.ts";
import { createKeyHider } from "../harness/auth/route.ts";
import type { Harness } from "../harness/harness.ts";
import { listVouchedFiles } from "../harness/protected-files.ts";
import type { Selection } from "../harness/select.ts";
import { historyDirectory, homeDirectory } from "../platform/environment.ts";
import { followLinks, isWithin, listAncestors, listRealPaths } from "../platform/paths.ts";
import { proseCommand } from "../platform/shell-words.ts";
import type { RepositoryPaths } from "../workspace/commits.ts";
import { findBubblewrap } from "./bubblewrap.ts";
import {
  findEnclosingRepository,
  listRepositories,
  refuseSandbox,
  surveyRepositories,
} from "./repositories.ts";
import { type SandboxPolicy, surveyFiles } from "./shown-files.ts";

const WRITABLE_BY_ALL = 0o002;
/** Each copy adds mounts, which slow every start. Further submodules stay read-only. */
const MAX_REPOSITORIES = 30;

/** The policy of our own sandbox. */
export interface BubblewrapPolicy extends SandboxPolicy {
  /** The bubblewrap executable. */
  bwrap: string;
  /** The repositories of which the agent gets a private copy. Unset if it cannot write the workspace. */
  repositories?: RepositoryPaths[];
}

/** What a sandbox needs to know of a run's request. */
export interface SandboxRequest {
  settings: Settings;
  cwd: string;
  env: Environment;
  /** Set if the workspace is a matrix's copy. */
  scratch?: string;
  hidden?: readonly string[];
  otherKeys?: readonly string[];
}

interface Places extends Pick<Access, "readable" | "hosts"> {
  /** The writable directories beside the workspace. */
  added: readonly string[];
  /** The repository of which the workspace is a part. */
  enclosing?: string;
  /** Whether the workspace's own `.git` and `.prose` stay read-only. */
  guardsWorkspace: boolean;
}

/** The part of a policy that an agent and its check share. */
function describePlaces(
  { added, readable, hosts, enclosing, guardsWorkspace }: Places,
  { settings, cwd, env }: SandboxRequest,
): SandboxPolicy {
  const writable = [cwd, ...added];
  const projects = enclosing ? [enclosing] : [];
  const { obeyed, ...shown } = surveyFiles({ writable, readable, projects });
  const roots = guardsWorkspace ? writable : added;
  const nested = obeyed.filter((path) => guardsWorkspace || !isWithin(cwd, path));
  const git = surveyRepositories(roots, nested, settings, enclosing);
  const history = listRealPaths([historyDirectory(env)]);
  return {
    ...shown,
    home: resolve(homeDirectory(env)),
    writable,
    // Only what is read-only can be hidden.
    guarded: [...git.guarded, ...history],
    hidden: [...shown.hidden, ...history],
    readable: [...shown.readable, ...git.readable],
    programs: [],
    hosts,
  };
}

/** A matrix's check may change the workspace's own `.git`: nothing obeys that of a copy later. */
export function describeChecksPolicy(request: SandboxRequest): SandboxPolicy {
  const { settings, cwd } = request;
  const [added, readable] = [listWritable(settings, cwd), settings.paths(general.allowRead, cwd)];
  const hosts = settings.get(general.allowHosts);
  return describePlaces({ added, readable, hosts, guardsWorkspace: false }, request);
}

export function planSandbox(
  harness: Harness,
  selection: Selection,
  request: SandboxRequest,
): { sandbox?: BubblewrapPolicy; harnessSandbox?: SandboxPolicy; warnings: Warning[] } {
  const { access, configured } = selection;
  const { settings, cwd, env, scratch } = request;
  if (access.isSandboxed) requireOurSandbox(harness, selection, settings);
  const home = resolve(homeDirectory(env));
  const added = [...access.writable, ...(configured.extraDirectories ?? [])];
  refuseWholeHome([cwd, ...added, ...access.readable], home, access, settings);
  // A matrix's workspace is a copy, and the repository around it may hold the answers.
  const enclosing = scratch ? undefined : findEnclosingRepository(cwd, home);
  const policy = describePlaces({ ...access, added, enclosing, guardsWorkspace: true }, request);
  policy.programs.push(...(configured.helperPrograms ?? []));
  policy.guarded.push(...listVouchedFiles(settings, cwd, policy.writable));
  if (access.level === "read" && !added.includes(cwd)) policy.guarded.push(cwd);
  refusePassedKey(harness, selection, request);
  if (!access.isSandboxed) return { harnessSandbox: policy, warnings: [] };

  const bwrap = findBubblewrap(env.PATH ?? "", policy.writable);
  const repositories = policy.guarded.includes(cwd)
    ? undefined
    : listRepositories(enclosing ?? cwd, cwd).slice(0, MAX_REPOSITORIES);
  const warnings = policy.writable.flatMap(warnOfOtherOwner);
  return { sandbox: { ...policy, bwrap, repositories }, warnings };
}

/** Why our sandbox cannot be had, and the remedy. */
function explainNoSandbox(harness: Harness, { profile }: Payer, settings: Settings): string[] {
  if (process.platform !== "linux")
    return ["works only on Linux", "Choose claude or codex, which have a sandbox of their own"];
  const { location } = settings.source(general.meter);
  if (profile.provider) return [`needs the meter, which ${location} turns off`, "Remove that"];
  const keyed = harness.authProfiles.flatMap(({ id, provider }) => (provider ? id : [])).join(", ");
  return [`cannot keep ${profile.id} from the agent`, `Pass --auth-profile with one of: ${keyed}`];
}

/** Fails a level of access that needs our sandbox where there can be none. `--sandbox` has errors of its own. */
function requireOurSandbox(harness: Harness, { payer }: Selection, settings: Settings): void {
  if (canSandbox(payer) || settings.get(general.sandbox)) return;
  const [cause, fix] = explainNoSandbox(harness, payer, settings);
  const suggestedArgv = [
    ...["cli", "harness", "use", harness.id, "--auth-profile", payer.profile.id],
    ...option("--model", settings.get(general.model)),
    ...["--access", "full"],
  ];
  throw new RunnerError("SANDBOX_UNAVAILABLE", {
    reason: `On ${harness.id}, --access ${settings.get(general.access) ?? "workspace"} needs prose's sandbox, which ${cause}.`,
    action: `${fix}. Or let the agent do whatever you can, with --access full. To save that: ${proseCommand(suggestedArgv)}`,
    source: "--access",
    suggestedArgv,
  });
}

/** Our sandbox can hide HOME inside a directory that it shows, and a harness's own cannot. */
function refuseWholeHome(paths: string[], home: string, access: Access, settings: Settings): void {
  const real = followLinks(home);
  const closed = access.isSandboxed ? ["/", real] : listAncestors(real);
  const whole = paths.find((path) => closed.includes(realpathSync(path)));
  if (!whole) return;
  const reason = `The sandbox would show ${whole}, and with it the whole of your home directory.`;
  const action = "Name, or work in, a directory below it. Only --access full opens all of it.";
  throw refuseSandbox(settings, reason, action);
}

function refusePassedKey(harness: Harness, { payer }: Selection, request: SandboxRequest): void {
  const { env, settings } = request;
  const hideKey = createKeyHider(payer, settings, env);
  const inherited = Object.entries(inheritEnvironment(env, settings, harness));
  const [name] = inherited.find(([, value = ""]) => hideKey(value) !== value) ?? [];
  if (!name) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${name} holds the provider's key, which the sandbox must keep from the agent.`,
    source: name,
    action: "Unset it, or take it out of --pass-env.",
  });
}

/** Inside the sandbox, root has only an owner's rights. */
function warnOfOtherOwner(path: string): Warning[] {
  const { uid, mode } = statSync(path);
  if (process.getuid?.() !== 0 || uid === 0 || mode & WRITABLE_BY_ALL) return [];
  const message = `${path} belongs to the user ${uid}, so the sandbox of a run as root cannot write there. Run prose as that user.`;
  return [{ code: "WRITES_REFUSED", message }];
}
