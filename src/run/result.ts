// The published result, put together from the plan and the folded state.
import { SEMANTIC_FAILURE_EXIT_CODE } from "../contract/error-table.ts";
import type { Invocation } from "../contract/events.ts";
import { identifyLibrary } from "../contract/kernel.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import { runner } from "../contract/runner.ts";
import { adapterId, billingOf, type HarnessIdentity } from "../harness/harness.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { sha256 } from "../platform/digest.ts";
import { withoutEnvelope } from "./envelope-line.ts";
import type { Facts } from "./plan.ts";
import type { RunState } from "./run-state.ts";
import type { Moments } from "./supervisor.ts";
import { transportFailure, type Verdict } from "./verdict.ts";

export interface Outcome extends Moments {
  facts: Facts;
  invocation: Invocation;
  state: RunState;
  verdict: Verdict;
  startedAt: Date;
  eventsSha256: string;
}

function capabilitiesOf({ placement }: HarnessIdentity): RunResult["negotiatedCapabilities"] {
  const where = (capability: string): string => (placement ? capability : "unsupported");
  return {
    promptPlacement: placement ?? "unsupported",
    isolation: where("advisory"),
    streaming: where("structured"),
    cancellation: where("process-group-best-effort"),
    terminal: where("structured"),
  };
}

function classify({ failure, semanticStatus }: Verdict): RunResult["terminal"]["classification"] {
  if (!failure) return semanticStatus === "semantic-failed" ? semanticStatus : "success";
  if (failure.code === "CANCELLED") return "cancelled";
  if (failure.code.endsWith("_TIMEOUT")) return "timeout";
  return failure.code === "HARNESS_FAILED" ? "exit-code" : "runner-error";
}

function withRunDetails(failure: Problem, { facts, state }: Outcome): Problem {
  if (!state.exit) return failure;
  const details = {
    adapterId: adapterId(facts.harness),
    processExit: state.exit.code,
    processSignal: state.exit.signal,
    terminalEventObserved: state.terminal !== undefined,
    fallbackAttempted: false,
    ...failure.details,
  };
  return { ...failure, details };
}

function timingOf({ startedAt, firstEventAt, cancellationAt }: Outcome): RunResult["timing"] {
  const now = new Date();
  return {
    startedAt: startedAt.toISOString(),
    firstEventAt: firstEventAt?.toISOString() ?? null,
    cancellationAt: cancellationAt?.toISOString() ?? null,
    terminalAt: now.toISOString(),
    durationMs: Math.max(0, now.getTime() - startedAt.getTime()),
  };
}

type Identity = Pick<
  RunResult,
  | "invocationId"
  | "runner"
  | "adapter"
  | "transport"
  | "negotiatedCapabilities"
  | "languageImage"
  | "library"
  | "digests"
  | "cwd"
  | "billing"
>;

function identityOf({ facts, invocation, state, eventsSha256 }: Outcome): Identity {
  const { harness, kernel, harnessVersion } = facts;
  const id = adapterId(harness);
  const negotiatedCapabilities = capabilitiesOf(harness);
  const descriptorDigestSha256 = sha256(canonicalJson({ id, negotiatedCapabilities }));
  const delivered = harness.runtime === "deterministic-mock" ? kernel.image.sha256 : kernel.sha256;
  return {
    invocationId: invocation.invocationId,
    runner,
    adapter: { id, harnessVersion, descriptorDigestSha256 },
    transport: harness.transport,
    negotiatedCapabilities,
    languageImage: kernel.image,
    library: identifyLibrary(kernel),
    digests: {
      invocationSha256: sha256(canonicalJson(invocation)),
      taskSha256: sha256(canonicalJson(facts.task)),
      normalizedEventsSha256: eventsSha256,
      deliveredImageSha256: state.exit ? delivered : null,
      renderedPayloadSha256: null,
    },
    cwd: { path: invocation.cwd, identitySha256: sha256(invocation.cwd) },
    billing: billingOf(harness),
  };
}

export function resultOf(outcome: Outcome): RunResult {
  const { facts, state, verdict } = outcome;
  const { failure, semanticStatus } = verdict;
  const auth = facts.selection?.auth;
  const { nativeConfiguration } = facts.blocks;
  const semanticExitCode = semanticStatus === "semantic-failed" ? SEMANTIC_FAILURE_EXIT_CODE : 0;
  return {
    schema: "openprose.runner-result/1",
    ...identityOf(outcome),
    timing: timingOf(outcome),
    terminal: {
      classification: classify(verdict),
      transportCompleted: transportFailure(state) === undefined,
      terminalEventObserved: state.terminal !== undefined,
      exitCode: state.exit?.code ?? null,
      signal: state.exit?.signal ?? null,
    },
    semantic: {
      status: semanticStatus,
      terminalSchemaSha256: facts.contract?.schemaSha256 ?? null,
      terminalEnvelopeDigestSha256: verdict.envelope?.sha256 ?? null,
    },
    output: { text: withoutEnvelope(state.answer, facts.contract) },
    usage: state.usage ?? { status: "unavailable" },
    auth: {
      profile: auth?.profile.id ?? null,
      providerUrl: auth?.providerUrl ?? null,
      observedSource: state.session?.apiKeySource ?? null,
    },
    tools: { calls: state.tools.calls, failed: state.tools.failed },
    denials: state.denials,
    expectations: state.expectations,
    cleanup: { verified: state.sweep.verified, killed: state.sweep.killed },
    warnings: state.warnings,
    diagnosticRefs: [],
    runnerExitCode: failure?.exitCode ?? semanticExitCode,
    error: failure && withRunDetails(failure, outcome),
    ...facts.blocks,
    nativeConfiguration: nativeConfiguration && {
      ...nativeConfiguration,
      observed: state.session ?? null,
    },
  };
}
