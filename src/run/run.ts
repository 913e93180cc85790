// One run, from request to result.
import { interrupted, toProblem } from "../contract/errors.ts";
import type { Invocation, Reporter } from "../contract/events.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import { runner } from "../contract/runner.ts";
import type { Site } from "../harness/probe.ts";
import { unlessAborted } from "../platform/timers.ts";
import { EventLog } from "./event-log.ts";
import { launch } from "./launch.ts";
import { type Facts, planRun } from "./plan.ts";
import type { RunRequest } from "./request.ts";
import { resultOf } from "./result.ts";
import { initialState } from "./run-state.ts";
import { withSite } from "./site.ts";
import { verdictOf } from "./verdict.ts";

/** A result, or the bare error of a run that failed in its settings or its kernel. */
export type RunEnding = RunResult | Problem;

export function isResult(ending: RunEnding): ending is RunResult {
  return ending.schema === "openprose.runner-result/1";
}

function invocationOf(facts: Facts, invocationId: string, cwd: string): Invocation {
  return {
    schema: "openprose.runner-invocation/1",
    invocationId,
    cwd,
    languageImage: facts.kernel.image,
    runner,
    harness: facts.harness.id,
    transport: facts.harness.transport,
    task: facts.task,
    nativeConfiguration: facts.blocks.nativeConfiguration,
  };
}

async function runAt(
  site: Site,
  request: RunRequest,
  log: EventLog,
  reporter: Reporter,
): Promise<RunResult> {
  const startedAt = new Date();
  const { stop } = request.interrupts;
  const plan = await unlessAborted(stop, planRun(request, site));
  if (!plan) throw interrupted(stop);
  const invocation = invocationOf(plan, log.invocationId, request.cwd);
  const known = { facts: plan, invocation, startedAt };

  if (plan.blocked) {
    const state = { ...initialState, warnings: plan.warnings };
    const verdict = { failure: plan.blocked, semanticStatus: "unknown" } as const;
    return resultOf({ ...known, state, verdict, eventsSha256: log.sha256() });
  }

  const announce = (): void => {
    const { harness, transport } = invocation;
    const { name: runnerName, version: runnerVersion } = runner;
    log.emit({ kind: "runner.started", runnerName, runnerVersion, invocation });
    log.emit({ kind: "harness.started", harness, transport, harnessVersion: plan.harnessVersion });
  };
  const { state, ...moments } = await launch({ request, plan, site, log, reporter, announce });
  log.emit({
    kind: "harness.completed",
    terminalEventObserved: state.terminal !== undefined,
    exitCode: state.exit?.code ?? null,
    signal: state.exit?.signal ?? null,
  });
  const verdict = verdictOf(state, plan.contract, plan.task.argv);
  return resultOf({ ...known, ...moments, state, verdict, eventsSha256: log.sha256() });
}

/** Never throws. The reporter's last event is always one runner.completed or runner.failed. */
export async function run(request: RunRequest, reporter: Reporter): Promise<RunEnding> {
  const log = new EventLog(reporter);
  const ending = await withSite(request, (site) => runAt(site, request, log, reporter)).catch(
    toProblem,
  );
  if (!isResult(ending)) {
    log.end({ kind: "runner.failed", error: ending });
  } else if (ending.error) {
    const launched = ending.digests.deliveredImageSha256 !== null;
    log.end({ kind: "runner.failed", error: ending.error, result: launched ? ending : undefined });
  } else {
    log.end({ kind: "runner.completed", result: ending });
  }
  return ending;
}

export function exitCodeOf(ending: RunEnding): number {
  return isResult(ending) ? ending.runnerExitCode : ending.exitCode;
}
