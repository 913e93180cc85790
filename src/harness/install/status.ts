// What is installed, for `cli harness list` and `cli doctor`.
import { toProblem } from "../../contract/errors.ts";
import type { HarnessStatus } from "../../contract/reports.ts";
import type { Settings } from "../../contract/setting.ts";
import { findOnPath } from "../../platform/environment.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { describeBilling, type Harness, type HarnessIdentity } from "../harness.ts";
import { harnesses, hosted } from "../list.ts";
import { findChosenHarness } from "../select.ts";
import { admit } from "./admission.ts";
import { detectInstallation, findExecutable } from "./discovery.ts";
import { createProbe } from "./probe.ts";
import { satisfies } from "./versions.ts";

type Finding = Pick<HarnessStatus, "availability" | "detectedVersion"> & Partial<HarnessStatus>;

async function checkPrerequisites(
  harness: Harness,
  settings: Settings,
  scope: RunScope,
): Promise<HarnessStatus["runtimePrerequisites"]> {
  const rows = harness.prerequisites?.map(async ({ executable, versionRange, installCommand }) => {
    const path = findOnPath(executable, scope.env);
    const answer = path && (await createProbe(harness, path, scope, settings)(["--version"]));
    const detectedVersion = (answer && /\d+\.\d+\.\d+/.exec(answer.output)?.[0]) || null;
    const fits = detectedVersion && (await satisfies(detectedVersion, versionRange));
    const row = {
      runtime: executable,
      versionRange,
      detectedVersion,
      repairCommand: installCommand,
    };
    if (fits) return { ...row, availability: "available" } as const;
    return { ...row, availability: detectedVersion ? "incompatible" : "missing" } as const;
  });
  return rows && Promise.all(rows);
}

async function examineInstallation(
  harness: Harness,
  settings: Settings,
  scope: RunScope,
): Promise<Finding> {
  const runtimePrerequisites = await checkPrerequisites(harness, settings, scope);
  let detectedVersion: string | null = null;
  try {
    const executable = findExecutable(harness, scope.env);
    const isChosen = findChosenHarness(settings)?.family === harness.family;
    const installed = await detectInstallation(harness, executable, scope, settings, isChosen);
    detectedVersion = installed.versionLine;
    await admit(harness, installed, settings, scope);
    return { availability: "available", detectedVersion, runtimePrerequisites };
  } catch (error) {
    const { code, details, action } = toProblem(error);
    const availability = code === "HARNESS_UNAVAILABLE" ? "missing" : "incompatible";
    const admissionBlock = String(details?.reason);
    return { availability, detectedVersion, admissionBlock, action, runtimePrerequisites };
  }
}

function describeStatus(harness: HarnessIdentity, finding: Finding): HarnessStatus {
  const { owner, authCategory } = describeBilling(harness);
  return {
    id: harness.id,
    runtime: harness.runtime,
    transports: [harness.transport],
    authCategory,
    billingOwner: owner,
    strictWrapperConformant: harness.isolation === "strict",
    testOnly: harness.runtime === "deterministic-mock",
    ...finding,
  };
}

export async function listStatuses(settings: Settings, scope: RunScope): Promise<HarnessStatus[]> {
  // The harnesses of one family share an executable.
  const findings = new Map<string, Promise<Finding>>();
  const installed = harnesses.map(async (harness) => {
    const examine = (): Promise<Finding> => examineInstallation(harness, settings, scope);
    return describeStatus(harness, await findings.getOrInsertComputed(harness.family, examine));
  });
  return [
    describeStatus(hosted, { availability: "not-implemented", detectedVersion: null }),
    ...(await Promise.all(installed)),
  ];
}
