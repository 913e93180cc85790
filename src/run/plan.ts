// Every check that comes before a launch. A dry run makes the same call, and stops.

import { RunnerError } from "../contract/errors.ts";
import type { Task } from "../contract/events.ts";
import type { Kernel, TerminalContract } from "../contract/kernel.ts";
import type { NativeBlocks, Problem, Warning } from "../contract/result.ts";
import { RECURSION_VARIABLE } from "../contract/runner.ts";
import type { Launch } from "../harness/adapter.ts";
import { type Admitted, admissionWarnings, admit } from "../harness/admission.ts";
import { requireKey } from "../harness/auth.ts";
import { detect, findExecutable } from "../harness/discovery.ts";
import type { HarnessIdentity } from "../harness/harness.ts";
import { hosted, hostedUnavailable } from "../harness/hosted.ts";
import { harnesses } from "../harness/list.ts";
import type { Site } from "../harness/probe.ts";
import { checkTransport, chosenHarness, type Selection, select } from "../harness/select.ts";
import { embeddedImage, kernelAtHand, retrieveKernel } from "../kernel/choose-kernel.ts";
import { instructionsFor } from "../kernel/instructions.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { checkArgumentSizes, checkPlacement, chooseContract } from "./kernel-fit.ts";
import { checkNativeLog } from "./native-log.ts";
import type { RunRequest } from "./request.ts";
import { outputLimits } from "./stream-limits.ts";

/** These give a result that holds the error. All others give the bare error. */
const BLOCKING_CODES = [
  "HARNESS_UNAVAILABLE",
  "HARNESS_INCOMPATIBLE",
  "HARNESS_NEEDS_AUTH",
  "RECURSIVE_INVOCATION",
];

/** What is known about a run, whether or not it can start. */
export interface Facts {
  harness: HarnessIdentity;
  selection?: Selection;
  harnessVersion: string | null;
  /** The embedded image stands in if a blocked run retrieved no kernel. */
  kernel: Kernel;
  contract: TerminalContract | null;
  task: Task;
  blocks: NativeBlocks;
  warnings: Warning[];
}

export interface BlockedPlan extends Facts {
  blocked: Problem;
}

export interface ReadyPlan extends Facts {
  blocked?: undefined;
  selection: Selection;
  admitted: Admitted;
  launch: Launch;
}

export type Plan = BlockedPlan | ReadyPlan;

function factsOf(
  request: RunRequest,
  kernel: Kernel,
  selection?: Selection,
  admitted?: Admitted,
): Facts {
  const { settings, argv, stdin } = request;
  const contract = admitted ? chooseContract(settings, kernel) : null;
  return {
    harness: selection?.harness ?? hosted,
    selection,
    harnessVersion: admitted?.versionLine ?? null,
    kernel,
    contract,
    task: {
      schema: kernel.taskSchemaId,
      argv: ["prose", ...argv],
      interactionMode: "non-interactive",
      stdin,
    },
    blocks: {
      ...selection?.configured.blocks(admitted),
      nativeOutputLimits: selection && !contract ? outputLimits(settings) : undefined,
    },
    warnings: [
      ...(request.warnings ?? []),
      ...settings.warnings,
      ...(kernel.warning ? [kernel.warning] : []),
      ...(selection?.warnings ?? []),
      ...(selection && admitted ? admissionWarnings(selection.harness, admitted) : []),
    ],
  };
}

async function planLaunch(
  request: RunRequest,
  selection: Selection,
  atHand: Kernel | undefined,
  site: Site,
): Promise<ReadyPlan> {
  const { settings, env } = request;
  const { harness, auth, configured } = selection;
  if (env[RECURSION_VARIABLE] !== undefined) {
    throw new RunnerError("RECURSIVE_INVOCATION", { reason: `${RECURSION_VARIABLE} is set.` });
  }
  const executable = findExecutable(harness, env);
  requireKey(harness, auth);

  // The kernel arrives while the version is checked; a harness fault is reported first.
  const retrieving = Promise.resolve(atHand ?? retrieveKernel(request));
  retrieving.catch(() => {});
  const installed = await detect(harness, executable, site);
  const admitted: Admitted = request.anyVersion
    ? { ...installed, grounds: "attempted" }
    : await admit(harness, installed, settings, site);
  const kernel = await retrieving;

  checkPlacement(harness, kernel);
  const facts = factsOf(request, kernel, selection, admitted);
  const task = canonicalJson(facts.task);
  const launch = configured.plan({
    instructions: instructionsFor(kernel),
    library: kernel.library,
    task,
    admitted,
    directory: site.directory,
  });
  checkArgumentSizes(harness, launch.args);
  return { ...facts, selection, admitted, launch };
}

export async function planRun(request: RunRequest, site: Site): Promise<Plan> {
  const { settings, cwd, env } = request;
  const harness = chosenHarness(settings);
  if (!harness) {
    checkTransport(hosted, settings);
    const facts = factsOf(request, await embeddedImage());
    return { ...facts, blocked: hostedUnavailable(harnesses, env) };
  }
  const selection = await select(harness, settings, cwd, env);
  checkNativeLog(settings);
  const atHand = request.kernel ?? (await kernelAtHand(settings, cwd));
  if (atHand) chooseContract(settings, atHand);
  try {
    return await planLaunch(request, selection, atHand, site);
  } catch (error) {
    if (!(error instanceof RunnerError && BLOCKING_CODES.includes(error.problem.code))) throw error;
    const facts = factsOf(request, atHand ?? (await embeddedImage()), selection);
    const detected = error.problem.details?.detectedVersion;
    const harnessVersion = typeof detected === "string" ? detected : null;
    return { ...facts, harnessVersion, blocked: error.problem };
  }
}
