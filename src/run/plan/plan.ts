// What the checks establish about a run: the draft that they fill in, and the plan that it becomes.
// A plan is plain data, with no process, session or credential.
import type { Attachments } from "../../contract/attachments.ts";
import type { Task } from "../../contract/events.ts";
import type { Kernel, TerminalContract } from "../../contract/kernel.ts";
import type { AuthReadiness, DoctorReport } from "../../contract/reports.ts";
import type { Problem, ReportFields, Try, Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { describeAccess } from "../../harness/access.ts";
import type { Access, Cap } from "../../harness/adapter.ts";
import { findKeyVariables, type Payer } from "../../harness/auth/profile.ts";
import type { Harness, HarnessIdentity } from "../../harness/harness.ts";
import { warnOfAdmission } from "../../harness/install/admission.ts";
import type { Admitted } from "../../harness/install/versions.ts";
import { hosted } from "../../harness/list.ts";
import type { Selection } from "../../harness/select.ts";
import type { Pricing } from "../../meter/planning.ts";
import type { RunScope } from "../../process/run-scope.ts";
import type { BubblewrapPolicy, SandboxPolicy } from "../../sandbox/index.ts";
import { describeOutputLimits } from "../record/limits.ts";
import { type RunContext, warnOfNoGate } from "../request.ts";

/** What is known about a run, whether or not it can start. */
export interface RunInfo {
  harness: HarnessIdentity;
  harnessVersion: string | null;
  /** As it is asked for. */
  model: string | undefined;
  payer?: Payer;
  /** What can be said without asking the harness. A key that is set may still be rejected. */
  authReadiness: AuthReadiness;
  /** The embedded image stands in if a blocked run retrieved no kernel. */
  kernel: Kernel;
  attachments: Attachments;
  contract: TerminalContract | null;
  task: Task;
  reportFields: ReportFields;
  warnings: Warning[];
  fallbacks: Fallback[];
}

export interface Fallback {
  settings: Settings;
  plan: Plan;
}

interface BlockedPlan extends RunInfo {
  blocked: Problem;
}

/** The part of a plan that needs neither the harness's version nor the kernel. */
export interface Setup {
  harness: Harness;
  payer: Payer;
  access: Access;
  /** The agent itself may only read. */
  onlyReads: boolean;
  attachments: Attachments;
  pricing: Pricing;
  /** The caps that only the harness's own figures can keep. */
  harnessCaps: readonly Cap[];
  /** Present if our sandbox confines the run. */
  sandbox?: BubblewrapPolicy;
  /** What the harness's own sandbox must let through, if that keeps `--access workspace`. */
  harnessSandbox?: SandboxPolicy;
}

export interface ReadyPlan extends Setup, Omit<RunInfo, keyof Setup> {
  blocked?: undefined;
  admitted: Admitted;
}

export type Plan = BlockedPlan | ReadyPlan;

/** A plan in the making. Each check adds to it, and does nothing if a part that it needs is missing. */
export interface Draft
  extends RunContext,
    Pick<ReadyPlan, "harnessCaps" | "sandbox" | "harnessSandbox" | "fallbacks"> {
  readonly purpose: "run" | "dry-run" | "doctor";
  /** Undefined for the hosted default. */
  readonly harness: Harness | undefined;
  readonly problems: Problem[];
  /** What the checks themselves found. */
  readonly warnings: Warning[];
  /** Where to ask a harness anything before the run. Under our sandbox, it confines each question. */
  probeScope: RunScope;
  /** Called while the harness is asked for its version. */
  onSetup?(setup: Setup): void;
  attachments: Attachments;
  selection?: Selection;
  kernel?: Kernel;
  /** The published kernel, on its way while the harness is checked. */
  retrieval?: Promise<Kernel>;
  executable?: string;
  harnessVersion?: string;
  admitted?: Admitted;
}

function assessAuth(selection: Selection | undefined, env: Environment): AuthReadiness {
  if (!selection) return "not-applicable";
  const { profile } = selection.payer;
  if (profile.needs && !findKeyVariables(profile, env)) return "required";
  return selection.configured.authReadiness ?? (profile.needs ? "ready" : "unknown");
}

/** The rule's sentence follows the kernel. In the task, a small model takes it for the job. */
function describeFinalAnswer({ answerSchema }: Attachments): Task["finalAnswer"] {
  return answerSchema && { rule: "json-only", schema: JSON.parse(answerSchema.text) };
}

export function listWarnings(draft: Draft): Warning[] {
  const { request, kernel, harness, selection, admitted } = draft;
  return [
    ...(request.warnings ?? []),
    ...request.settings.warnings,
    ...(kernel?.warning ? [kernel.warning] : []),
    ...(selection?.warnings ?? []),
    ...warnOfNoGate(request.settings),
    ...draft.warnings,
    ...(harness && admitted ? warnOfAdmission(harness, admitted) : []),
  ];
}

export function describeEnclosure({ sandbox, selection, request }: Draft): ReportFields {
  const { settings, cwd } = request;
  return {
    ...(selection && { access: describeAccess(selection.access, selection.configured) }),
    ...(selection?.payer.meteredProvider && { metered: true }),
    ...(sandbox && {
      sandbox: {
        allowHosts: [...sandbox.hosts],
        allowRead: settings.paths(general.allowRead, cwd),
      },
    }),
  };
}

export function describePayer({ payer }: RunInfo): Try["payer"] {
  return { profile: payer?.profile.id ?? null, providerUrl: payer?.providerUrl ?? null };
}

/** Isolation is enforced only by our own sandbox, and only on a machine that can make one. */
export function describeIsolation(
  { harness, reportFields }: RunInfo,
  problems: readonly Problem[],
): DoctorReport["isolation"] {
  if (!harness.placement) return "unsupported";
  const isUnavailable = problems.some(({ code }) => code === "SANDBOX_UNAVAILABLE");
  return reportFields.sandbox && !isUnavailable ? "enforced" : "advisory";
}

export function describeDraft(draft: Draft, kernel: Kernel): RunInfo {
  const { request, harness, selection, admitted, attachments } = draft;
  const { settings, argv, stdin, env } = request;
  const contract =
    admitted && draft.problems.length === 0 ? chooseContract(settings, kernel) : null;
  return {
    harness: harness ?? hosted,
    harnessVersion: draft.harnessVersion ?? null,
    model: settings.get(general.model),
    payer: selection?.payer,
    authReadiness: assessAuth(selection, env),
    kernel,
    attachments,
    contract,
    task: {
      schema: kernel.taskSchemaId,
      argv: ["prose", ...argv],
      interactionMode: "non-interactive",
      stdin,
      finalAnswer: describeFinalAnswer(attachments),
    },
    reportFields: {
      ...selection?.configured.reportFields?.(admitted),
      ...describeEnclosure(draft),
      nativeOutputLimits: selection && !contract ? describeOutputLimits(settings) : undefined,
    },
    warnings: listWarnings(draft),
    fallbacks: draft.fallbacks,
  };
}

export function describeSetup(draft: Draft): Setup | undefined {
  const { harness, selection, attachments, harnessCaps, sandbox, harnessSandbox } = draft;
  if (!harness || !selection) return undefined;
  const { payer, access, configured } = selection;
  const pricing = { wireModel: configured.wireModel, ownPrices: configured.ownPrices };
  const onlyReads = describeAccess(access, configured).level === "read";
  return {
    harness,
    payer,
    access,
    onlyReads,
    attachments,
    pricing,
    harnessCaps,
    sandbox,
    harnessSandbox,
  };
}

/** Undefined while a part of the plan is missing. */
export function completeDraft(draft: Draft): ReadyPlan | undefined {
  const { kernel, admitted } = draft;
  const setup = describeSetup(draft);
  return setup && kernel && admitted && { ...describeDraft(draft, kernel), ...setup, admitted };
}

/** The envelope that the answer must end in; null under the native contract. */
export function chooseContract(settings: Settings, kernel: Kernel): TerminalContract | null {
  const chosen = settings.get(general.outputContract);
  if (chosen === "image-envelope" && !kernel.terminal) {
    const reason = "This kernel declares no terminal envelope.";
    throw settings.reject(general.outputContract, reason, "Use --output-contract native.");
  }
  if (chosen === "native" || !kernel.terminal) return null;
  if (settings.get(general.nativeOutputBytes) !== undefined) {
    const reason = "--native-output-bytes applies only to the native output contract.";
    throw settings.reject(general.nativeOutputBytes, reason, "Add --output-contract native.");
  }
  return kernel.terminal;
}
