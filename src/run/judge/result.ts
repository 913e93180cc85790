// The published result, put together from the plan and the folded state.

import { SEMANTIC_FAILURE_EXIT_CODE } from "../../contract/error-table.ts";
import type { Invocation } from "../../contract/events.ts";
import { identifyLibrary } from "../../contract/kernel.ts";
import type { Problem, RunResult } from "../../contract/result.ts";
import { runner } from "../../contract/runner.ts";
import { describeBilling, toAdapterId } from "../../harness/harness.ts";
import { canonicalJson, sha256 } from "../../platform/digest.ts";
import { describeIsolation, describePayer, type RunInfo } from "../plan/plan.ts";
import type { RunState } from "../record/run-state.ts";
import { withoutEnvelope } from "./last-words.ts";
import { concludeUsage, findTransportFailure, type Verdict } from "./verdict.ts";

export interface JudgedRun
  extends Pick<RunResult, "session" | "changes" | "checkpoint" | "patch" | "branches"> {
  info: RunInfo;
  state: RunState;
  verdict: Verdict;
  /** The try has failed, and all is ready for a fallback. */
  givesWay?: boolean;
  firstEventAt?: Date;
  cancellationAt?: Date;
}

interface ResultParts extends JudgedRun {
  invocation: Invocation;
  startedAt: Date;
  eventsSha256: string;
  logFile: string | undefined;
  record: RunResult["record"];
  tries: RunResult["tries"];
}

export function describeInvocation(info: RunInfo, invocationId: string, cwd: string): Invocation {
  return {
    schema: "openprose.runner-invocation/1",
    invocationId,
    cwd,
    languageImage: info.kernel.image,
    runner,
    harness: info.harness.id,
    transport: info.harness.transport,
    task: info.task,
    nativeConfiguration: info.reportFields.nativeConfiguration,
  };
}

function describeCapabilities({ info, verdict }: ResultParts): RunResult["negotiatedCapabilities"] {
  const { placement } = info.harness;
  const where = (capability: string): string => (placement ? capability : "unsupported");
  return {
    promptPlacement: placement ?? "unsupported",
    isolation: describeIsolation(info, verdict.failure ? [verdict.failure] : []),
    streaming: where("structured"),
    cancellation: where("process-group-best-effort"),
    terminal: where("structured"),
  };
}

function classify({ failure, semanticStatus }: Verdict): RunResult["terminal"]["classification"] {
  if (semanticStatus === "semantic-failed") return semanticStatus;
  if (!failure) return "success";
  if (failure.code === "CANCELLED") return "cancelled";
  if (failure.code.endsWith("_TIMEOUT")) return "timeout";
  return failure.code === "HARNESS_FAILED" ? "exit-code" : "runner-error";
}

function withRunDetails(failure: Problem, { info, state }: ResultParts): Problem {
  if (!state.exit) return failure;
  const details = {
    adapterId: toAdapterId(info.harness),
    processExit: state.exit.code,
    processSignal: state.exit.signal,
    terminalEventObserved: state.terminal !== undefined,
    fallbackAttempted: state.earlier.turns > 0,
    ...failure.details,
  };
  return { ...failure, details };
}

function describeTiming(run: ResultParts): RunResult["timing"] {
  const now = new Date();
  return {
    startedAt: run.startedAt.toISOString(),
    firstEventAt: run.firstEventAt?.toISOString() ?? null,
    cancellationAt: run.cancellationAt?.toISOString() ?? null,
    terminalAt: now.toISOString(),
    durationMs: Math.max(0, now.getTime() - run.startedAt.getTime()),
  };
}

function computeDigests(run: ResultParts): RunResult["digests"] {
  const { harness, kernel, task } = run.info;
  const delivered = harness.runtime === "deterministic-mock" ? kernel.image.sha256 : kernel.sha256;
  return {
    invocationSha256: sha256(canonicalJson(run.invocation)),
    taskSha256: sha256(canonicalJson(task)),
    normalizedEventsSha256: run.eventsSha256,
    deliveredImageSha256: run.state.exit ? delivered : null,
    renderedPayloadSha256: null,
  };
}

export function buildResult(run: ResultParts): RunResult {
  const { info, invocation, state, verdict } = run;
  const { harness, harnessVersion, kernel } = info;
  const { earlier, tools } = state;
  const { failure, semanticStatus } = verdict;
  const { nativeConfiguration } = info.reportFields;
  const id = toAdapterId(harness);
  const negotiatedCapabilities = describeCapabilities(run);
  const descriptorDigestSha256 = sha256(canonicalJson({ id, negotiatedCapabilities }));
  const semanticExitCode = semanticStatus === "semantic-failed" ? SEMANTIC_FAILURE_EXIT_CODE : 0;
  return {
    schema: "openprose.runner-result/1",
    invocationId: invocation.invocationId,
    runner,
    adapter: { id, harnessVersion, descriptorDigestSha256 },
    transport: harness.transport,
    negotiatedCapabilities,
    languageImage: kernel.image,
    library: identifyLibrary(kernel),
    digests: computeDigests(run),
    cwd: { path: invocation.cwd, identitySha256: sha256(invocation.cwd) },
    billing: describeBilling(harness),
    timing: describeTiming(run),
    terminal: {
      classification: classify(verdict),
      transportCompleted: findTransportFailure(state) === undefined,
      terminalEventObserved: state.terminal !== undefined,
      exitCode: state.exit?.code ?? null,
      signal: state.exit?.signal ?? null,
    },
    semantic: {
      status: semanticStatus,
      terminalSchemaSha256: info.contract?.schemaSha256 ?? null,
      terminalEnvelopeDigestSha256: verdict.envelope?.sha256 ?? null,
    },
    output: { text: withoutEnvelope(state.answer, info.contract), json: state.gates.json },
    model: state.model ?? state.metered?.byModel[0]?.model ?? null,
    turns: earlier.turns + state.turns,
    session: run.session,
    usage: concludeUsage(state, state.usage) ?? { status: "unavailable" },
    tries: run.tries,
    auth: { ...describePayer(info), observedSource: state.session?.apiKeySource ?? null },
    tools: { calls: earlier.calls + tools.calls, failed: earlier.failedCalls + tools.failed },
    denials: state.denials,
    expectations: state.gates.expectations,
    verifications: state.verifications,
    changes: run.changes,
    record: run.record,
    checkpoint: run.checkpoint,
    patch: run.patch,
    branches: run.branches,
    cleanup: { verified: state.sweep.verified, killed: state.sweep.killed },
    warnings: state.warnings,
    diagnosticRefs: run.logFile ? [run.logFile] : [],
    runnerExitCode: failure?.exitCode ?? semanticExitCode,
    error: failure && withRunDetails(failure, run),
    ...info.reportFields,
    nativeConfiguration: nativeConfiguration && {
      ...nativeConfiguration,
      observed: state.session ?? null,
    },
  };
}

/** For a success that a failure of ours overtakes. */
export function failResult(result: RunResult, error: Problem): RunResult {
  const terminal = { ...result.terminal, classification: "runner-error" } as const;
  return { ...result, terminal, runnerExitCode: error.exitCode, error };
}
