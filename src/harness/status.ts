// What is installed, for `cli harness list` and `cli doctor`.
import { toProblem } from "../contract/errors.ts";
import type { HarnessStatus } from "../contract/reports.ts";
import type { Settings } from "../contract/setting.ts";
import { admit } from "./admission.ts";
import { satisfies } from "./admitted-versions.ts";
import { detect, findExecutable, findOnPath } from "./discovery.ts";
import { billingOf, type Harness, type HarnessIdentity, type Prerequisite } from "./harness.ts";
import { hosted } from "./hosted.ts";
import { harnesses } from "./list.ts";
import { probeOf, type Site } from "./probe.ts";

type Finding = Pick<
  HarnessStatus,
  "availability" | "detectedVersion" | "admissionBlock" | "runtimePrerequisites"
>;
type PrerequisiteStatus = NonNullable<HarnessStatus["runtimePrerequisites"]>[number];

async function checkPrerequisite(
  harness: Harness,
  { executable, versionRange, installCommand }: Prerequisite,
  site: Site,
): Promise<PrerequisiteStatus> {
  const path = findOnPath(executable, site.env);
  const answer = path ? await probeOf(harness, path, site)(["--version"]) : undefined;
  const detectedVersion = /\d+\.\d+\.\d+/.exec(answer?.output ?? "")?.[0] ?? null;
  const row = { runtime: executable, versionRange, detectedVersion, repairCommand: installCommand };
  if (!detectedVersion) return { ...row, availability: "missing" };
  const fits = await satisfies(detectedVersion, versionRange);
  return { ...row, availability: fits ? "available" : "incompatible" };
}

async function find(harness: Harness, settings: Settings, site: Site): Promise<Finding> {
  const runtimePrerequisites =
    harness.prerequisites &&
    (await Promise.all(
      harness.prerequisites.map((need) => checkPrerequisite(harness, need, site)),
    ));
  let detectedVersion: string | null = null;
  try {
    const installed = await detect(harness, findExecutable(harness, site.env), site);
    detectedVersion = installed.versionLine;
    await admit(harness, installed, settings, site);
    return { availability: "available", detectedVersion, runtimePrerequisites };
  } catch (error) {
    const { code, details } = toProblem(error);
    const availability = code === "HARNESS_UNAVAILABLE" ? "missing" : "incompatible";
    const admissionBlock = String(details?.reason);
    return { availability, detectedVersion, admissionBlock, runtimePrerequisites };
  }
}

function statusOf(harness: HarnessIdentity, finding: Finding): HarnessStatus {
  const { owner, authCategory } = billingOf(harness);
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

export async function harnessStatuses(settings: Settings, site: Site): Promise<HarnessStatus[]> {
  const findings = new Map<string, Promise<Finding>>();
  const installed = harnesses.map(async (harness) => {
    const finding = findings.get(harness.family) ?? find(harness, settings, site);
    findings.set(harness.family, finding);
    return statusOf(harness, await finding);
  });
  return [
    statusOf(hosted, { availability: "not-implemented", detectedVersion: null }),
    ...(await Promise.all(installed)),
  ];
}
