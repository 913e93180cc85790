// An open run. It owns what outlasts a turn: the recorder, the deadline and the private files.
import { problem } from "../contract/errors.ts";
import { RECURSION_VARIABLE, runner } from "../contract/runner.ts";
import { listSecrets } from "../harness/auth/route.ts";
import { chooseStartDirectory, createProbe } from "../harness/install/probe.ts";
import { warningEvent } from "../harness/reading/steps.ts";
import { Redactor } from "../platform/redaction.ts";
import { describeLeftovers } from "../platform/remove-tree.ts";
import { Guardian } from "../process/guardian.ts";
import { Deadline } from "./deadline.ts";
import { describeInvocation } from "./judge/result.ts";
import { describeMissingAnswer } from "./judge/verdict.ts";
import { type PlannedLaunch, planLaunch, prepareLaunch } from "./launch.ts";
import type { ReadyPlan } from "./plan/plan.ts";
import type { EventLog } from "./record/event-log.ts";
import { readLimits } from "./record/limits.ts";
import { Recorder } from "./record/recorder.ts";
import type { RunContext } from "./request.ts";
import { NativeLog } from "./supervise/native-log.ts";
import { readStdoutLimit } from "./supervise/stream-limits.ts";
import { Supervisor, type Timestamps } from "./supervise/supervisor.ts";

export class Run implements Disposable {
  /** Takes events from any source, not only the harness. One that passes a cap stops the turn. */
  readonly recorder: Recorder;
  readonly timestamps: Timestamps = {};
  readonly deadline: Deadline;
  readonly #secrets: string[];
  readonly #marks = {
    [RECURSION_VARIABLE]: crypto.randomUUID(),
    OPENPROSE_RUN_NONCE: crypto.randomUUID(),
  };
  #nativeLog: NativeLog | undefined;

  constructor(
    private readonly plan: ReadyPlan,
    private readonly context: RunContext,
    private readonly log: EventLog,
    private readonly nativeLogPath?: string,
  ) {
    const { env, settings } = context.request;
    this.deadline = new Deadline(context.request);
    this.#secrets = listSecrets(env, settings, plan);
    const limits = readLimits(settings, plan.harness);
    this.recorder = new Recorder(log, new Redactor(this.#secrets), plan.contract, limits);
  }

  /** Runs and sweeps one harness process. A run that is stopped, or left something, takes no more. */
  async turn(input: string): Promise<void> {
    const { plan, context, log, recorder } = this;
    const { stopped, cleanupFailure, sweep } = recorder.state;
    if (stopped || cleanupFailure || sweep.survivors.length > 0) return;
    const isFirst = recorder.state.turns === 0;
    const launch = await planLaunch(plan, context, {
      input,
      elapsedMs: this.deadline.elapsedMs,
      variables: { ...this.#marks, OPENPROSE_INVOCATION_ID: log.invocationId },
    });
    prepareLaunch(launch, context.scope);
    if (isFirst) this.#start();
    const { id: harness, transport } = plan.harness;
    log.emit({ kind: "harness.started", harness, transport, harnessVersion: plan.harnessVersion });
    for (const { code, message } of isFirst ? plan.warnings : [])
      recorder.record(warningEvent(code, message));

    // A guardian launches only once, so a later turn gets its own. The first keeps the directories.
    await using later = isFirst ? undefined : new Guardian();
    later?.removeIfOrphaned(context.scope.directory.path);
    await this.#supervise(launch, later ?? context.scope.guardian);
    const missing = describeMissingAnswer(recorder.state);
    if (missing) recorder.record(warningEvent("NO_FINAL_ANSWER", missing));
    const { terminal, exit } = recorder.state;
    log.emit({
      kind: "harness.completed",
      terminalEventObserved: terminal !== undefined,
      exitCode: exit?.code ?? null,
      signal: exit?.signal ?? null,
    });
  }

  /** Removes the private files now, so that the verdict can tell of any that stay. */
  async close(): Promise<void> {
    const stuck = await this.context.scope.guardian.removeDirectories();
    if (stuck.length === 0) return;
    const failure = problem("PROCESS_CLEANUP_FAILED", describeLeftovers(stuck));
    this.recorder.record({ kind: "cleanup.failed", failure });
  }

  [Symbol.dispose](): void {
    this.#nativeLog?.[Symbol.dispose]();
  }

  #start(): void {
    const { request, scope } = this.context;
    if (this.nativeLogPath) {
      const hidden = [...this.#secrets, ...Object.values(this.#marks), scope.directory.path];
      this.#nativeLog = new NativeLog(this.nativeLogPath, request.settings, new Redactor(hidden));
    }
    const invocation = describeInvocation(this.plan, this.log.invocationId, request.cwd);
    const { name: runnerName, version: runnerVersion } = runner;
    this.log.emit({ kind: "runner.started", runnerName, runnerVersion, invocation });
    this.deadline.start();
  }

  #supervise(launch: PlannedLaunch, guardian: Guardian): Promise<void> {
    const { plan, recorder, timestamps } = this;
    const { request, scope } = this.context;
    recorder.record({ kind: "turn.opened" });
    return new Supervisor({
      guardian,
      keeper: scope.guardian,
      command: {
        argv: [plan.admitted.executable, ...launch.args],
        cwd: chooseStartDirectory(plan.harness, scope),
        env: launch.env,
      },
      session: launch.createSession(recorder.redactor),
      probe: createProbe(plan.harness, plan.admitted.executable, scope, request.settings),
      remainingMs: launch.remainingMs,
      recorder,
      timestamps,
      interrupts: request.interrupts,
      maxStdoutBytes: readStdoutLimit(request.settings),
      nativeLog: this.#nativeLog,
    }).watch();
  }
}
