// A run, open on one harness and model. It owns what outlasts a turn: the recorder, the history, the
// meter, the sandbox and the MCP servers. Each turn starts one harness process.
import { fstatSync } from "node:fs";
import { messageOf, problem } from "../contract/errors.ts";
import type { Problem, RunResult, Warning } from "../contract/result.ts";
import { RECURSION_VARIABLE, runner } from "../contract/runner.ts";
import { general, shared } from "../contract/settings.ts";
import { inheritEnvironment } from "../harness/auth/child-environment.ts";
import { listSecrets } from "../harness/auth/route.ts";
import { chooseStartDirectory, createProbe } from "../harness/install/probe.ts";
import { warningEvent } from "../harness/reading/steps.ts";
import type { Servers } from "../mcp/servers.ts";
import type { MeteredRoute } from "../meter/route.ts";
import { pickVariables } from "../platform/environment.ts";
import { describeLeftovers } from "../platform/remove-tree.ts";
import type { Guardian } from "../process/guardian.ts";
import { addGuardian, makeSideDirectory } from "../process/run-scope.ts";
import type { Sandbox, SandboxDenials, WatchedEvent } from "../sandbox/index.ts";
import { Redactor } from "../secrets/redaction.ts";
import type { AgentsCommits } from "../workspace/commits.ts";
import type { Tree } from "../workspace/glob.ts";
import type { Deadline } from "./deadline.ts";
import { describeInvocation } from "./judge/result.ts";
import {
  describeMissingAnswer,
  describeStoppedServer,
  findHarnessFailure,
} from "./judge/verdict.ts";
import { type PlannedLaunch, planLaunch, prepareLaunch } from "./launch.ts";
import type { ReadyPlan, Setup } from "./plan/plan.ts";
import { EventLog, SILENT_REPORTER } from "./record/event-log.ts";
import { readLimits } from "./record/limits.ts";
import { OutageWatch } from "./record/outage.ts";
import { Recorder } from "./record/recorder.ts";
import { type RunContext, wantsDetail } from "./request.ts";
import type { Conversation } from "./session/conversation.ts";
import { NativeLog } from "./supervise/native-log.ts";
import { Supervisor } from "./supervise/supervisor.ts";
import { Tries } from "./tries.ts";

const SERVER_START = {
  what: "The start of the MCP servers",
  action: "Raise --timeout.",
  graceMs: 0,
};

export class Run implements AsyncDisposable {
  /** Takes events from any source, not only the harness. One that passes a cap stops the turn. */
  readonly recorder: Recorder;
  readonly deadline: Deadline;
  /** The workspace, less the files that the runner itself keeps there. */
  readonly workspace: Tree;
  /** Present under a sandbox, once the run is enclosed. */
  denials: SandboxDenials | undefined;
  /** What the agent committed in our sandbox, once the run is closed. */
  commits: AgentsCommits[] = [];
  readonly secrets: string[];
  /** What was found while the run was opened. The first turn records it. */
  readonly warnings: Warning[] = [];
  /** Variables by which a program can tell that it is inside this run. */
  readonly #nonces = {
    [RECURSION_VARIABLE]: crypto.randomUUID(),
    OPENPROSE_RUN_NONCE: crypto.randomUUID(),
  };
  /** What a metered harness has in place of the key. */
  readonly #token = `prose-run-${crypto.randomUUID()}`;
  readonly #held = new AsyncDisposableStack();
  #plan: ReadyPlan | undefined;
  #conversation: Conversation | undefined;
  #route: MeteredRoute | undefined;
  #sandbox: Sandbox | undefined;
  #refuseNewRepositories: (() => Problem | undefined) | undefined;

  static async create(setup: Setup, context: RunContext, tries: Tries): Promise<Run> {
    const { readable } = setup.access;
    const { mcpServers } = setup.attachments;
    const servers =
      mcpServers.length > 0
        ? new (await import("../mcp/servers.ts")).Servers(mcpServers, context.request, setup.payer)
        : undefined;
    const tokens =
      readable.length > 0 ? (await import("../sandbox/index.ts")).listShownTokens(readable) : [];
    return new Run(setup, context, tries, servers, [...tokens, ...(servers?.secrets ?? [])]);
  }

  /** `moreSecrets` are redacted, beside those of the route and the passed variables. */
  private constructor(
    readonly setup: Setup,
    readonly context: RunContext,
    readonly tries: Tries,
    readonly servers: Servers | undefined,
    moreSecrets: readonly string[],
  ) {
    const { env, settings, cwd, otherKeys = [] } = context.request;
    this.deadline = tries.deadline;
    this.secrets = [...listSecrets(env, settings, setup), ...otherKeys, ...moreSecrets];
    if (setup.payer.meteredProvider) this.secrets.push(this.#token);
    const hearsProvider = setup.payer.meteredProvider || setup.harness.streamsPartialOutput;
    const outages = new OutageWatch(this.deadline);
    const findSilenceMs = (): number => Math.max(this.deadline.remainingMs / 2, outages.earnedMs);
    const leavesTime = tries.hasFallback && hearsProvider;
    const limits = readLimits(settings, setup.harness, leavesTime ? findSilenceMs : undefined);
    const redactor = new Redactor(this.secrets);
    const keepsOutput = wantsDetail(context.request) || context.request.record !== undefined;
    this.recorder = new Recorder(tries.log, redactor, null, limits, keepsOutput, outages);
    this.recorder.state = tries.state;
    const skips = (path: string): boolean =>
      this.keptPaths.includes(path) || context.scope.guardian.hasMade(path);
    // Our own output may be redirected into the workspace.
    const skippedFiles = [1, 2].map((descriptor) => fstatSync(descriptor, { bigint: true }));
    this.workspace = { root: cwd, skips, skippedFiles };
  }

  get plan(): ReadyPlan {
    if (!this.#plan) throw new Error("The run's plan is not whole yet.");
    return this.#plan;
  }

  /** Until it has its plan, a run can only start its meter and take its checkpoint. */
  adopt(plan: ReadyPlan): void {
    this.#plan = plan;
    this.recorder.contract = plan.contract;
  }

  /** Takes up what the user asked to keep: the conversation and the native log. */
  async openFiles(): Promise<void> {
    const { request, scope } = this.context;
    const { settings, cwd } = request;
    const [sessionDirectory] = settings.paths(shared.sessionDir, cwd);
    if (sessionDirectory || settings.get(shared.maxFixes) + settings.get(general.retries) > 0) {
      const { Conversation } = await import("./session/conversation.ts");
      this.#conversation = this.#held.use(new Conversation(this.plan, scope));
      if (sessionDirectory) await this.#conversation.restore(sessionDirectory, this.secrets);
    }
    const [nativeLog] = settings.paths(general.nativeLog, cwd);
    if (!nativeLog) return;
    const hidden = [...this.secrets, ...Object.values(this.#nonces), scope.directory.path];
    const redactor = new Redactor(hidden);
    this.tries.nativeLog ??= new NativeLog(nativeLog, settings, redactor);
    this.tries.nativeLog.redactor = redactor;
  }

  async startMeter(): Promise<void> {
    const { setup, context, recorder } = this;
    const provider = setup.payer.meteredProvider;
    if (!provider) return;
    const { openMeteredRoute } = await import("../meter/route.ts");
    this.#route = this.#held.use(
      await openMeteredRoute({ ...context.request, ...setup }, provider, recorder, this.#token),
    );
  }

  /** Call it before any program starts. */
  async startSandbox(): Promise<void> {
    const { plan, context } = this;
    const policy = plan.sandbox ?? plan.harnessSandbox;
    if (!policy) return;
    const { openSandbox, SandboxDenials, watchForNewRepositories } = await import(
      "../sandbox/index.ts"
    );
    this.denials = new SandboxDenials(plan, policy, context.scope);
    this.#refuseNewRepositories = watchForNewRepositories(policy.writable);
    if (!plan.sandbox) return;
    this.#sandbox = this.#held.use(
      await openSandbox(plan, plan.sandbox, context, this.keptPaths, this.denials.noteRefusal),
    );
  }

  /** Records what the harness or a verification did, and then each denial of the sandbox that it shows. */
  observe(event: WatchedEvent): void {
    const { recorder, denials } = this;
    recorder.record(event);
    for (const denial of denials?.read(event, recorder.state) ?? []) recorder.record(denial);
  }

  get session(): RunResult["session"] {
    return this.#conversation?.session;
  }

  /** Throws unless each server answers. They serve every turn. */
  async startServers(): Promise<void> {
    const { servers, recorder } = this;
    if (!servers) return;
    this.#held.use(servers);
    const where = {
      scope: this.context.scope,
      env: this.composeToolEnvironment(),
      redactor: recorder.redactor,
      onLoss: (message: string): void => recorder.record(warningEvent("MCP_SERVER_LOST", message)),
    };
    await this.deadline.limit(SERVER_START, (stop) => servers.start(where, stop));
    for (const message of servers.describeUnknownTools())
      recorder.record(warningEvent("MCP_TOOL_UNKNOWN", message));
  }

  /** The agent's environment less its credential, for a verification or a server. */
  composeToolEnvironment(): Record<string, string> {
    const { request, scope } = this.context;
    const inherited = inheritEnvironment(request.env, request.settings, this.plan.harness);
    const all = { ...inherited, ...this.#variables, TMPDIR: scope.directory.temporary };
    return pickVariables(all, ["*"]);
  }

  /**
   * Runs and sweeps one harness process. A run that is stopped, or left something, takes no more.
   * A turn that `isBeginning` has no conversation of this run to continue.
   */
  async turn(input: string, isBeginning = this.recorder.state.turns === 0): Promise<void> {
    const { plan, context, recorder } = this;
    const { log } = recorder;
    const { stopped, cleanupFailure, sweep, turns, earlier, usage } = recorder.state;
    if (stopped || cleanupFailure || sweep.survivors.length > 0) return;
    const isFirst = turns === 0;
    this.#sandbox?.removeAgentsLinks();
    const launch = await planLaunch(plan, context, {
      input,
      route: this.#route,
      elapsedMs: this.deadline.elapsedMs,
      spentDollars: usage?.cost ?? 0,
      history: this.#conversation?.findHistory(isBeginning),
      mcpEndpoints: this.servers?.endpoints,
      variables: this.#variables,
      kept: this.keptPaths,
    });
    prepareLaunch(launch, context.scope);
    this.#sandbox?.admit(launch.directories, launch.urls);
    if (isFirst && earlier.turns === 0) this.#start();
    const { id: harness, transport } = plan.harness;
    log.emit({ kind: "harness.started", harness, transport, harnessVersion: plan.harnessVersion });
    for (const { code, message } of isFirst ? [...plan.warnings, ...this.warnings] : [])
      recorder.record(warningEvent(code, message));

    await using later = isFirst ? undefined : addGuardian(context.scope);
    await this.#supervise(launch, later ?? context.scope.guardian);
    const missing = describeMissingAnswer(recorder.state, plan.task.finalAnswer !== undefined);
    if (missing) recorder.record(warningEvent("NO_FINAL_ANSWER", missing));
    const { terminal, exit } = recorder.state;
    log.emit({
      kind: "harness.completed",
      terminalEventObserved: terminal !== undefined,
      exitCode: exit?.code ?? null,
      signal: exit?.signal ?? null,
    });
  }

  /** Stops the servers and the meter, saves the history and removes the private files, so that the verdict can tell how that went. */
  async close(): Promise<void> {
    const { recorder } = this;
    const { guardian } = this.context.scope;
    const stopped = describeStoppedServer(this.context.request.argv, recorder.state);
    if (stopped) recorder.record(warningEvent("TASK_STOPPED", stopped));
    for (const sweep of (await this.servers?.stop()) ?? [])
      recorder.record({ kind: "tree.swept", sweep });
    this.#route?.[Symbol.dispose]();
    const refused = this.#refuseNewRepositories?.();
    // Only the first failure of a run is reported, so a later one becomes a warning.
    if (refused && recorder.state.stopped)
      recorder.record(warningEvent("SETTINGS_PLANTED", String(refused.details?.reason)));
    else if (refused) recorder.record({ kind: "run.failed", failure: refused });
    for (const denial of this.#sandbox?.denyLostFiles(this.plan.access) ?? [])
      recorder.record(denial);
    const unsaved = this.session && (await guardian.saveHistory());
    if (unsaved) recorder.record({ kind: "run.failed", failure: unsaved });
    this.#takeCommits();
    const stuck = await guardian.removeDirectories(this.commits.map(({ objects }) => objects));
    if (stuck.length === 0) return;
    const failure = problem("PROCESS_CLEANUP_FAILED", describeLeftovers(stuck));
    recorder.record({ kind: "cleanup.failed", failure });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#held.disposeAsync();
  }

  /** The files that the runner itself writes during the run. */
  get keptPaths(): string[] {
    const { logFile } = this.context.request;
    const paths = [logFile, this.tries.nativeLog?.realPath, this.session?.directory];
    return paths.filter((path) => path !== undefined);
  }

  get #variables(): Record<string, string> {
    return { ...this.#nonces, OPENPROSE_INVOCATION_ID: this.tries.log.invocationId };
  }

  /** A matrix's attempt makes no branch. */
  #takeCommits(): void {
    const { request, scope } = this.context;
    try {
      if (!request.scratch)
        this.commits = this.#sandbox?.takeCommits(() => makeSideDirectory(scope)) ?? [];
    } catch (error) {
      const message = `The agent's git directory cannot be read, so any commits are lost: ${messageOf(error)}`;
      this.recorder.record(warningEvent("COMMITS_SET_ASIDE", message));
    }
  }

  #start(): void {
    const { plan, context } = this;
    const { log } = this.tries;
    const hide = (text: string): string => this.recorder.redactor.label(text);
    const { argv, stdin } = plan.task;
    const task = { ...plan.task, argv: argv.map(hide), stdin: stdin && hide(stdin) };
    const invocation = describeInvocation({ ...plan, task }, log.invocationId, context.request.cwd);
    const { name: runnerName, version: runnerVersion } = runner;
    log.emit({ kind: "runner.started", runnerName, runnerVersion, invocation });
    this.deadline.start();
  }

  async #supervise(launch: PlannedLaunch, guardian: Guardian): Promise<void> {
    const { plan, recorder } = this;
    const { request, scope } = this.context;
    recorder.record({ kind: "turn.opened" });
    this.denials?.startTurn();
    const child = guardian.launch({
      argv: [plan.admitted.executable, ...launch.args],
      cwd: chooseStartDirectory(plan.harness, scope),
      env: launch.env,
    });
    return new Supervisor({
      request,
      scope,
      guardian,
      child,
      session: await launch.createSession(),
      probe: createProbe(plan.harness, plan.admitted.executable, scope, request.settings),
      route: this.#route,
      remainingMs: this.deadline.remainingMs,
      recorder,
      observe: (event) => this.observe(event),
      nativeLog: this.tries.nativeLog,
    }).watch();
  }
}

/** Starts the harness with no input, so that it can refuse the settings. No model is asked. */
export async function tryHandshake(
  plan: ReadyPlan,
  context: RunContext,
): Promise<Problem | undefined> {
  const tries = new Tries(context.request, new EventLog(SILENT_REPORTER));
  await using run = await Run.create(plan, context, tries);
  run.adopt(plan);
  await run.startMeter();
  await run.startSandbox();
  await run.turn("");
  return findHarnessFailure(run.recorder.state);
}
