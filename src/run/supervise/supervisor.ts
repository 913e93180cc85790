// Watches one harness from launch until nothing of it is left. It stops the harness at a failure, an
// interrupt, the deadline, or too long a silence. It knows no protocol.
import { describeSlowReader, interrupted, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { toMilliseconds } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import type { HarnessEvent, Session, Step } from "../../harness/adapter.ts";
import type { Probe } from "../../harness/install/versions.ts";
import { warningEvent } from "../../harness/reading/steps.ts";
import type { MeteredRoute } from "../../meter/route.ts";
import { type ClockTimer, onAbort, startTimer, unlessAborted } from "../../platform/clock.ts";
import type { Child, Guardian } from "../../process/guardian.ts";
import type { Exit } from "../../process/guardian-protocol.ts";
import { readStdoutLimit } from "../record/limits.ts";
import type { Recorder } from "../record/recorder.ts";
import { isSettled } from "../record/run-state.ts";
import type { RunContext } from "../request.ts";
import type { NativeLog } from "./native-log.ts";
import { Pumps, StderrReader, StdoutReader } from "./pipes.ts";
import { Watchdog } from "./watchdog.ts";

const STARTUP_LIMIT_MS = 30_000;
const LINGER_LIMIT_MS = 5000;
const STOP_GRACE_MS = 2000;
/** How long SIGKILL may take before we go on without an exit status. */
const KILL_LIMIT_MS = 1000;
const SILENCE_MS = 1000;
const NO_ANSWER = { code: null, signal: null, output: "" };

interface Supervision extends RunContext {
  /** The guardian of this turn. That of the scope has the run's directories. */
  guardian: Guardian;
  /** The harness, which `guardian` has just been told to start. */
  child: Child;
  session: Session;
  probe: Probe;
  route: MeteredRoute | undefined;
  recorder: Recorder;
  /** Takes what the harness did to the recorder. */
  observe(event: HarnessEvent): void;
  remainingMs: number;
  nativeLog: NativeLog | undefined;
}

export class Supervisor {
  readonly #watchdog = new Watchdog();
  readonly #stdout: StdoutReader;
  readonly #exited = Promise.withResolvers<Exit>();
  readonly #pumps: Pumps;
  readonly #silenceTimer: Timer | undefined;
  /** Counts down to the run's deadline, and from a stop on, to the next step of that stop. */
  #timer: ClockTimer;
  #phase: "starting" | "working" | "settled" | "stopping" = "starting";

  constructor(private readonly job: Supervision) {
    const { request, child, session, recorder, nativeLog } = job;
    const maxBytes = readStdoutLimit(request.settings);
    child.exited.then(this.#exited.resolve);
    this.#pumps = new Pumps(child, recorder.log.reporter, this.#watchdog);
    this.#stdout = new StdoutReader(session, this.#take, maxBytes, nativeLog, recorder.redactor);
    this.#watchdog.start(STARTUP_LIMIT_MS, () => this.#failStartup(`${STARTUP_LIMIT_MS / 1000}s`));
    this.#timer = startTimer(Math.max(1, job.remainingMs), () => this.#reachDeadline());
    this.#silenceTimer =
      session.silent && setInterval(() => session.silent?.().forEach(this.#take), SILENCE_MS);
  }

  async watch(): Promise<void> {
    const { request, scope, guardian, child, session, route, recorder } = this.job;
    const { stop, kill } = request.interrupts;
    const stderr = new StderrReader(session, this.#take, recorder);
    using _failure = onAbort(recorder.stopped, () => this.#stop());
    using _meter = route?.watch({
      readExchange: (exchange) => session.readExchange?.(exchange).forEach(this.#take),
      hear: () => this.#noteActivity(),
    });
    session.open().forEach(this.#take);
    this.#pumps.start(child.stdout, (chunk) => this.#readStdout(chunk));
    this.#pumps.start(child.stderr, (chunk) => stderr.push(chunk));
    using _stop = onAbort(stop, () => recorder.cancel("caller", interrupted(stop).problem));
    using _kill = onAbort(kill, () => this.#kill());

    const { hostFailure, ...exit } = await this.#exited.promise;
    recorder.record({ kind: "harness.exited", exit });
    if (hostFailure) recorder.record({ kind: "run.failed", failure: hostFailure });
    this.#watchdog.cancel();
    this.#timer.cancel();
    clearInterval(this.#silenceTimer);
    this.#pumps.release();
    if (session.settle) await unlessAborted(kill, session.settle());
    const sweep = await guardian.sweep();
    recorder.record({ kind: "tree.swept", sweep });
    await this.#pumps.drain();
    stderr.end();
    const midRecord = this.#stdout.end();
    recorder.record({ kind: "stream.ended", midRecord, stderrTail: stderr.tail });

    const probe: Probe = async (...question) =>
      (await unlessAborted(stop, this.job.probe(...question))) ?? NO_ANSWER;
    const stopped = this.#phase === "stopping";
    const finish = await session.finish?.({ stopped, sweep, guardian: scope.guardian, probe });
    finish?.events?.forEach(this.#take);
    if (finish?.cleanupFailure)
      recorder.record({ kind: "cleanup.failed", failure: finish.cleanupFailure });
    recorder.firstEventAt ??= this.#stdout.firstRecordAt;
  }

  readonly #take = (step: Step): void => {
    if (step.kind === "stdin.write") this.job.child.write(step.text);
    else if (step.kind === "stdin.close") this.job.child.closeStdin();
    else this.job.observe(step);
  };

  #readStdout(chunk: Uint8Array): void {
    this.#stdout.push(chunk);
    if (!this.job.recorder.state.exit) this.#silenceTimer?.refresh();
    this.#noteActivity();
  }

  /** From the first record on, any bytes of the harness or the provider restart the countdown of silence. */
  #noteActivity(): void {
    const { state, limits } = this.job.recorder;
    if (!this.#stdout.firstRecordAt || this.#phase === "stopping" || state.exit) return;
    if (isSettled(state)) {
      // Chatter after the terminal record buys no more time.
      if (this.#phase !== "settled")
        this.#watchdog.start(LINGER_LIMIT_MS, () => this.#stopLingering());
      this.#phase = "settled";
      return;
    }
    this.#phase = "working";
    const { idleTimeout } = limits;
    if (idleTimeout && state.tools.open <= 0 && state.pendingTasks === 0)
      this.#watchdog.start(toMilliseconds(idleTimeout), () => this.#failIdle(idleTimeout));
    else this.#watchdog.cancel();
  }

  #failStartup(limit: string): void {
    const reason = `The harness wrote no record within ${limit}.`;
    this.#timeOut(problem("STARTUP_TIMEOUT", { reason }), limit);
  }

  #failIdle(limit: string): void {
    const reason = `The harness wrote nothing for ${limit}, with no tool call open.`;
    this.#timeOut(problem("IDLE_TIMEOUT", { reason }), limit);
  }

  #reachDeadline(): void {
    const timeout = this.job.request.settings.get(general.timeout);
    const reason = `The harness was still running after ${timeout}.`;
    if (this.#phase === "starting" && this.job.recorder.state.turns === 1)
      this.#failStartup(timeout);
    else if (this.#phase === "settled") this.#stopLingering();
    else if (this.#watchdog.isHeld) this.#timeOut(describeSlowReader(timeout), timeout);
    else this.#timeOut(problem("RUN_TIMEOUT", { reason }), timeout);
  }

  /** `limit` is the duration that has run out. */
  #timeOut(failure: Problem, limit: string): void {
    const notice = this.job.route?.explainWait(toMilliseconds(limit));
    if (notice) this.job.recorder.record({ kind: "provider.stalled", notice });
    this.job.recorder.cancel("timeout", failure);
  }

  #stopLingering(): void {
    const message = "The harness did not exit after its last record, and was stopped.";
    this.job.recorder.record({ kind: "harness.lingered" });
    this.job.recorder.record(warningEvent("HARNESS_LINGERED", message));
    this.#stop();
  }

  #stop(): void {
    if (this.#phase === "stopping" || this.job.recorder.state.exit) return;
    this.#phase = "stopping";
    this.#watchdog.cancel();
    this.#timer.cancel();
    this.#timer = startTimer(STOP_GRACE_MS, () => this.#kill());
    this.#pumps.release();
    const abort = this.job.session.abort?.();
    if (abort) abort.forEach(this.#take);
    else this.job.child.signal("SIGINT");
  }

  #kill(): void {
    if (this.job.recorder.state.exit) return;
    this.job.child.signal("SIGKILL");
    this.#timer.cancel();
    this.#timer = startTimer(KILL_LIMIT_MS, () =>
      this.#exited.resolve({ code: null, signal: null }),
    );
  }
}
