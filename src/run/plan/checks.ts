// Every check that comes before a launch, in order. A run, a dry run, a matrix and the doctor all
// use this list, so they cannot disagree. The checks read files, ask the harness for its version, and
// may download the kernel.

import { NO_ATTACHMENTS } from "../../contract/attachments.ts";
import { problem, RunnerError, toProblem } from "../../contract/errors.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import { RECURSION_VARIABLE } from "../../contract/runner.ts";
import { general, shared } from "../../contract/settings.ts";
import { requireKey } from "../../harness/auth/choose-payer.ts";
import { admit } from "../../harness/install/admission.ts";
import { detectInstallation, findExecutable } from "../../harness/install/discovery.ts";
import { hosted } from "../../harness/list.ts";
import { checkTransport, findChosenHarness, select } from "../../harness/select.ts";
import { loadEmbeddedImage, loadKernelAtHand, retrieveKernel } from "../../kernel/choose-kernel.ts";
import { toMarkdownKernel } from "../../kernel/markdown-kernel.ts";
import { planMetering } from "../../meter/planning.ts";
import { canonicalJson } from "../../platform/digest.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { readStandard, refuseDoubts } from "../judge/doubt.ts";
import { planLaunch } from "../launch.ts";
import { ATTACHED_ROWS, canShowJobDone, type RunRequest } from "../request.ts";
import { checkNativeLog } from "../supervise/native-log.ts";
import { checkCheckpointNeeds } from "./checkpoint-needs.ts";
import {
  chooseContract,
  completeDraft,
  type Draft,
  describeDraft,
  describeSetup,
  listWarnings,
  type Plan,
} from "./plan.ts";
import { warnOfLeftOutFiles } from "./workspace-warnings.ts";

/** Linux's limit on one argument. */
const MAX_ARGUMENT_BYTES = 131_071;

interface PlanCheck {
  /** How a run reports its failure: inside a result, or as the bare error. */
  fails: "in-result" | "bare";
  /** Fails by throwing a RunnerError, or by returning a problem. */
  // biome-ignore lint/suspicious/noConfusingVoidType: most checks return nothing
  make(draft: Draft): Problem | void | Promise<Problem | void>;
}

async function selectHarness(draft: Draft): Promise<void> {
  const { harness, request } = draft;
  if (!harness) return void checkTransport(hosted, request.settings);
  draft.selection = await select(harness, request.settings, request.cwd, request.env);
  draft.harnessCaps = planMetering(harness, draft.selection, request);
}

async function checkSandbox(draft: Draft): Promise<void> {
  const { harness, selection, request } = draft;
  if (!harness || !selection || !(selection.access.isSandboxed || selection.configured.needsReach))
    return;
  const { confineProbes, planSandbox } = await import("../../sandbox/index.ts");
  const { sandbox, harnessSandbox, warnings } = planSandbox(harness, selection, request);
  draft.sandbox = sandbox;
  draft.harnessSandbox = harnessSandbox;
  draft.warnings.push(...warnings);
  if (sandbox) draft.probeScope = confineProbes(sandbox, selection.payer, draft);
}

/**
 * Trying bubblewrap takes 10 ms, so a real run tries ours only once its first command has failed to
 * start. A harness's own is always tried, or only a billed turn would find that no command starts.
 */
async function checkNamespaces(draft: Draft): Promise<Problem | undefined> {
  const { purpose, selection, request } = draft;
  const ours = purpose === "run" ? undefined : draft.sandbox?.bwrap;
  if (request.admitted || !(ours || selection?.configured.usesBubblewrap)) return undefined;
  const { findBubblewrap, tryBubblewrap } = await import("../../sandbox/index.ts");
  return tryBubblewrap(ours ?? findBubblewrap(request.env.PATH ?? "", [request.cwd]));
}

function refuseWarnings({ purpose, request }: Draft, warnings: Warning[]): Problem | undefined {
  const standard = readStandard(request.settings, request.isChecked);
  // A dry run is often made before the program is written.
  const isLenient = purpose === "dry-run" && !standard.isStrict;
  const counted = warnings.filter(({ code }) => !isLenient || code !== "PROGRAM_NOT_FOUND");
  return refuseDoubts(counted, standard, canShowJobDone(request.settings));
}

async function refuseHosted({ harness, request }: Draft): Promise<Problem | undefined> {
  return harness ? undefined : (await import("./first-run.ts")).explainNoHarness(request);
}

async function readLocalKernel(draft: Draft): Promise<void> {
  const { settings, cwd, kernel } = draft.request;
  draft.kernel = kernel ?? (await loadKernelAtHand(settings, cwd));
  // The doctor retrieves nothing, so an empty Markdown kernel stands in for the published one.
  if (draft.purpose === "doctor") draft.kernel ??= toMarkdownKernel("", "kernel-published");
}

function checkContract({ request, kernel }: Draft): void {
  if (kernel) chooseContract(request.settings, kernel);
}

async function readAttachedFiles(draft: Draft): Promise<void> {
  const { settings, attachments } = draft.request;
  if (attachments) draft.attachments = attachments;
  else if (ATTACHED_ROWS.some(({ key }) => settings.given.has(key)))
    await (await import("./attachments.ts")).readAttachments(draft);
}

async function checkServerVariables({ attachments, selection, request }: Draft): Promise<void> {
  if (attachments.mcpServers.length === 0 || !selection) return;
  const { expandServers } = await import("../../mcp/variables.ts");
  expandServers(attachments.mcpServers, request, selection.payer);
}

/** A matrix warns once, before its attempts. An attempt is known by the attached files that it is handed. */
function noteLeftOutFiles(draft: Draft): void {
  const isAttempt = draft.purpose === "run" && draft.request.attachments;
  if (draft.harness && !isAttempt) draft.warnings.push(...warnOfLeftOutFiles(draft));
}

/** A real run skips this check, and makes it once it has locked the directory. */
async function checkSession(draft: Draft): Promise<void> {
  const { purpose, request } = draft;
  const [directory] = request.settings.paths(shared.sessionDir, request.cwd);
  const plan = purpose === "dry-run" && directory && completeDraft(draft);
  if (!plan) return;
  const { readSession } = await import("../session/stored-session.ts");
  await readSession(directory, plan, request.cwd);
}

function refuseNestedRun({ request }: Draft): Problem | undefined {
  if (request.env[RECURSION_VARIABLE] === undefined) return undefined;
  return problem("RECURSIVE_INVOCATION", { reason: `${RECURSION_VARIABLE} is set.` });
}

function findHarness(draft: Draft): void {
  if (draft.harness) draft.executable = findExecutable(draft.harness, draft.request.env);
}

function checkKey({ harness, selection, request }: Draft): void {
  if (harness && selection) requireKey(harness, selection.payer, request.env);
}

function startRetrieval(draft: Draft): void {
  if (draft.kernel || draft.purpose === "doctor") return;
  draft.retrieval = retrieveKernel(draft.request);
  // A fault of the harness is reported first, and then nobody awaits the retrieval.
  draft.retrieval.catch(() => {});
}

async function admitVersion(draft: Draft): Promise<void> {
  const { harness, executable, request, probeScope: scope } = draft;
  if (!harness || !executable || draft.admitted) return;
  const asking = detectInstallation(harness, executable, scope, request.settings);
  const setup = describeSetup(draft);
  if (setup) draft.onSetup?.(setup);
  const installed = await asking.catch(async (error) => {
    if (!draft.sandbox) throw error;
    const { explainBySandbox } = await import("../../sandbox/index.ts");
    throw RunnerError.from(await explainBySandbox(toProblem(error), draft.sandbox.bwrap, false));
  });
  draft.harnessVersion = installed.versionLine;
  draft.admitted = request.anyVersion
    ? { ...installed, admittedAs: "attempted" }
    : await admit(harness, installed, request.settings, scope);
}

async function finishRetrieval(draft: Draft): Promise<Problem | undefined> {
  draft.kernel ??= await draft.retrieval;
  return draft.kernel?.warning && refuseWarnings(draft, [draft.kernel.warning]);
}

function checkPlacement({ harness, kernel }: Draft): Problem | undefined {
  if (!harness || !kernel || kernel.placements.includes(harness.placement)) return undefined;
  return problem("PROMPT_CHANNEL_UNSUPPORTED", {
    reason: `${harness.id} delivers the kernel as ${harness.placement}; the image allows ${kernel.placements.join(", ")}.`,
  });
}

async function checkLaunch(draft: Draft): Promise<Problem | undefined> {
  const plan = completeDraft(draft);
  if (!plan) return;
  const mcpEndpoints = plan.attachments.mcpServers.map(({ name }) => ({
    name,
    url: "http://127.0.0.1",
    token: "",
    tools: [],
  }));
  const turn = { input: canonicalJson(plan.task), elapsedMs: 0, mcpEndpoints };
  const { args } = await planLaunch(plan, draft, turn);
  const largest = Math.max(...args.map((argument) => Buffer.byteLength(argument)));
  if (largest <= MAX_ARGUMENT_BYTES) return undefined;
  return problem("IMAGE_TOO_LARGE", {
    reason: `${plan.harness.id} takes the kernel, with any --instructions, as one argument, which would be ${largest} bytes.`,
    maximumBytes: MAX_ARGUMENT_BYTES,
  });
}

/** A real run skips this check, since its first turn begins with the same handshake. */
async function checkHandshake(draft: Draft): Promise<Problem | undefined> {
  const { purpose, request, selection, problems } = draft;
  if (purpose === "run" || request.admitted || problems.length > 0) return;
  if (!selection?.configured.needsHandshake || !draft.harnessCaps.includes("cost")) return;
  const plan = completeDraft(draft);
  return plan && (await import("../run.ts")).tryHandshake(plan, draft);
}

async function checkFallbacks(draft: Draft): Promise<Problem | undefined> {
  const { settings, configuration } = draft.request;
  if (!configuration || settings.get(general.fallback).length === 0) return undefined;
  if (settings.get(shared.sessionDir)) {
    const reason = "--session-dir keeps one conversation, and each fallback begins another.";
    throw settings.reject(
      general.fallback,
      reason,
      "Remove one of the two; --retries works with both.",
    );
  }
  return (await import("./fallbacks.ts")).planFallbacks(draft, configuration, makePlan);
}

const CHECKS: readonly PlanCheck[] = [
  { fails: "bare", make: selectHarness },
  { fails: "bare", make: checkSandbox },
  { fails: "in-result", make: refuseHosted },
  { fails: "bare", make: (draft) => refuseWarnings(draft, listWarnings(draft)) },
  { fails: "bare", make: ({ request }) => request.findStrayInput?.() },
  { fails: "bare", make: ({ request }) => checkNativeLog(request.settings, request.cwd) },
  { fails: "bare", make: readAttachedFiles },
  { fails: "bare", make: checkCheckpointNeeds },
  { fails: "bare", make: checkServerVariables },
  { fails: "bare", make: readLocalKernel },
  { fails: "bare", make: noteLeftOutFiles },
  { fails: "bare", make: checkContract },
  { fails: "in-result", make: refuseNestedRun },
  { fails: "in-result", make: checkNamespaces },
  { fails: "in-result", make: findHarness },
  { fails: "in-result", make: checkKey },
  { fails: "bare", make: startRetrieval },
  { fails: "in-result", make: admitVersion },
  { fails: "bare", make: finishRetrieval },
  { fails: "bare", make: checkPlacement },
  { fails: "bare", make: checkLaunch },
  { fails: "bare", make: checkSession },
  { fails: "in-result", make: checkHandshake },
  { fails: "in-result", make: checkFallbacks },
];

function startDraft(purpose: Draft["purpose"], request: RunRequest, scope: RunScope): Draft {
  return {
    purpose,
    request,
    scope,
    probeScope: scope,
    harness: findChosenHarness(request.settings),
    problems: [],
    warnings: [],
    harnessCaps: [],
    fallbacks: [],
    attachments: NO_ATTACHMENTS,
    admitted: request.admitted,
    harnessVersion: request.admitted?.versionLine,
  };
}

/** Adds a failure to the draft's problems, and returns it. */
async function applyCheck(check: PlanCheck, draft: Draft): Promise<Problem | undefined> {
  const found = await Promise.try(check.make, draft).catch((error) => {
    if (error instanceof RunnerError) return error.problem;
    throw error;
  });
  if (found) draft.problems.push(found);
  return found ?? undefined;
}

/** The first failed check blocks the plan, or is thrown if its row says `bare`. */
export async function makePlan(
  purpose: "run" | "dry-run",
  request: RunRequest,
  scope: RunScope,
  onSetup?: Draft["onSetup"],
): Promise<Plan> {
  const draft = { ...startDraft(purpose, request, scope), onSetup };
  for (const check of CHECKS) {
    const blocked = await applyCheck(check, draft);
    if (!blocked) continue;
    if (check.fails === "bare") throw RunnerError.from(blocked);
    return { ...describeDraft(draft, draft.kernel ?? (await loadEmbeddedImage())), blocked };
  }
  const plan = completeDraft(draft);
  if (!plan) throw new Error("Every check passed, but the plan is incomplete.");
  return plan;
}

/** For the doctor, which goes on after a failure. */
export async function makeEveryCheck(request: RunRequest, scope: RunScope): Promise<Draft> {
  const draft = startDraft("doctor", request, scope);
  for (const check of CHECKS) await applyCheck(check, draft);
  return draft;
}
