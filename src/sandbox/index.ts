// The one door to the sandbox. It confines a run's commands, the questions before a run, and a
// matrix's check, and tells a harness that has a sandbox of its own what that must let through.
import { type Attachments, listLibraries } from "../contract/attachments.ts";
import type { Kernel } from "../contract/kernel.ts";
import type { Reach } from "../contract/reach.ts";
import type { Environment } from "../contract/runner.ts";
import type { Access } from "../harness/adapter.ts";
import { inheritEnvironment } from "../harness/auth/child-environment.ts";
import type { Payer } from "../harness/auth/profile.ts";
import { createKeyHider } from "../harness/auth/route.ts";
import type { Harness } from "../harness/harness.ts";
import { findInterpreter } from "../harness/install/interpreter.ts";
import type { Admitted } from "../harness/install/versions.ts";
import { expandServers } from "../mcp/variables.ts";
import { cacheDirectory, configDirectory } from "../platform/environment.ts";
import { realDirectory } from "../platform/paths.ts";
import type { RunScope } from "../process/run-scope.ts";
import { chooseAuthor } from "../workspace/branches.ts";
import { findGit } from "../workspace/git.ts";
import { findRepository, readRepository } from "../workspace/work-tree.ts";
import { describeReach } from "./file-system.ts";
import { type BubblewrapPolicy, describeChecksPolicy, type SandboxRequest } from "./policy.ts";
import type { Address } from "./proxy.ts";
import { Sandbox } from "./sandbox.ts";
import { listServerFiles, type SandboxPolicy } from "./shown-files.ts";

export { explainBySandbox, findBubblewrap, tryBubblewrap } from "./bubblewrap.ts";
export { SandboxDenials, type WatchedEvent } from "./denials.ts";
export { planSandbox } from "./policy.ts";
export { watchForNewRepositories } from "./repositories.ts";
export { listShownTokens } from "./shown-files.ts";
export type { BubblewrapPolicy, Sandbox, SandboxPolicy };

/** What a sandbox needs to know of a run's plan. */
interface PlannedRun {
  harness: Harness;
  payer: Payer;
  access: Access;
  kernel: Kernel;
  attachments: Attachments;
  admitted: Admitted;
}

interface SandboxContext {
  request: SandboxRequest;
  scope: RunScope;
}

type PathLists = Partial<
  Record<"guarded" | "readable" | "dotenvFiles" | "hidden" | "programs", readonly string[]>
>;

/** The policy with more paths. Each program brings its interpreter, which `env` finds. */
function extend<Kind extends SandboxPolicy>(policy: Kind, more: PathLists, env: Environment): Kind {
  const { guarded = [], readable = [], dotenvFiles = [], hidden = [], programs = [] } = more;
  const interpreters = programs.flatMap((path) => findInterpreter(path, env)?.path ?? []);
  return {
    ...policy,
    guarded: [...policy.guarded, ...guarded],
    readable: [...policy.readable, ...readable],
    dotenvFiles: [...policy.dotenvFiles, ...dotenvFiles],
    hidden: [...policy.hidden, ...hidden],
    programs: [...policy.programs, ...programs, ...interpreters],
  };
}

/** The paths that are known only once the plan is whole. `kept` are the runner's own files. */
function listRunsPaths(
  plan: PlannedRun,
  { env, hidden }: SandboxRequest,
  kept: readonly string[],
): PathLists {
  const own = [cacheDirectory(env), configDirectory(env)].flatMap((at) => realDirectory(at) ?? []);
  return {
    guarded: [...kept, ...own],
    readable: listLibraries(plan.kernel, plan.attachments).map(({ directory }) => directory),
    hidden,
    programs: [plan.admitted.executable],
  };
}

/** What the harness's own sandbox must let through, to give the access that ours would. */
export function planReach(
  plan: PlannedRun,
  policy: SandboxPolicy,
  request: SandboxRequest,
  kept: readonly string[] = [],
): Reach {
  const { env, settings } = request;
  return describeReach(
    extend(policy, listRunsPaths(plan, request, kept), env),
    inheritEnvironment(env, settings, plan.harness),
    createKeyHider(plan.payer, settings, env, request.otherKeys),
  );
}

/** From now on, whatever the scope's guardians start is confined: harness, MCP servers and gates. */
export async function openSandbox(
  plan: PlannedRun,
  planned: BubblewrapPolicy,
  { request, scope }: SandboxContext,
  kept: readonly string[] = [],
  onRefusal?: (address: Address) => void,
): Promise<Sandbox> {
  const { harness, payer, access, attachments, admitted } = plan;
  const { cwd, env, settings } = request;
  const hidden = harness.needsOwnBubblewrap?.(admitted.version) ? [planned.bwrap] : [];
  let policy = extend(planned, { hidden }, env);
  if (attachments.mcpServers.length > 0) {
    const { servers } = expandServers(attachments.mcpServers, request, payer);
    policy = extend(policy, listServerFiles(servers, policy, access.readable, request), env);
  }
  // Git reads who commits while we lay out the files. No repositories are listed if the agent cannot write.
  const git = planned.repositories && findGit(env, planned.writable);
  const repository = git && readRepository(git, findRepository(cwd) ?? cwd);
  const sandbox = new Sandbox(extend(policy, listRunsPaths(plan, request, kept), env), {
    directory: scope.directory,
    env: inheritEnvironment(env, settings, harness),
    hideKey: createKeyHider(payer, settings, env, request.otherKeys),
    onRefusal,
  });
  if (repository) sandbox.openGit(chooseAuthor(await repository));
  scope.guardian.confine = (command) => sandbox.confine(command);
  return sandbox;
}

/**
 * A scope for the questions that come before a run, such as a harness's version. An earlier agent, or
 * the repository, may have put that harness on PATH. Each question gets a sandbox in which the
 * workspace is read-only.
 */
export function confineProbes(
  policy: BubblewrapPolicy,
  payer: Payer,
  { request: { settings, env }, scope }: SandboxContext,
): RunScope {
  const closed = { ...policy, programs: [], guarded: policy.writable, hosts: [] };
  const confineProbe: RunScope["confineProbe"] = (command) => {
    using sandbox = new Sandbox(extend(closed, { programs: command.argv.slice(0, 1) }, env), {
      directory: scope.directory,
      name: `probe-${crypto.randomUUID().slice(-6)}`,
      env: command.env,
      hideKey: createKeyHider(payer, settings, env),
    });
    return sandbox.confine(command);
  };
  return { ...scope, confineProbe };
}

interface Check extends Pick<BubblewrapPolicy, "bwrap"> {
  payer: Payer;
  env: Environment;
  paths: PathLists;
  hosts?: readonly string[];
}

/** From now on the scope's commands see what a matrix's agent saw, and the check's own `paths` and `hosts`. */
export function confineCheck(check: Check, { request, scope }: SandboxContext): Disposable {
  const { bwrap, payer, env, paths, hosts = [] } = check;
  const agents = describeChecksPolicy(request);
  const policy = extend({ ...agents, bwrap, hosts: [...agents.hosts, ...hosts] }, paths, env);
  const hideKey = createKeyHider(payer, request.settings, request.env);
  const sandbox = new Sandbox(policy, { directory: scope.directory, env, hideKey });
  sandbox.admit();
  scope.guardian.confine = (command) => sandbox.confine(command);
  return sandbox;
}
