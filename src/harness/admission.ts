import type { Warning } from "../contract/result.ts";
import type { Settings } from "../contract/setting.ts";
import { admittedVersions, isListed } from "./admitted-versions.ts";
import { discoveryError, type Installed } from "./discovery.ts";
import type { Harness } from "./harness.ts";
import { probeOf, type Site } from "./probe.ts";

export interface Admitted extends Installed {
  grounds: "listed" | "locally-qualified" | "attempted";
}

/** Only the user widens the table: by qualifying a version, or by asking for an attempt. */
export async function admit(
  harness: Harness,
  installed: Installed,
  settings: Settings,
  site: Site,
): Promise<Admitted> {
  const { family } = harness;
  const { executable, version, versionLine } = installed;
  if (await isListed(family, version)) return { ...installed, grounds: "listed" };
  const { isQualified } = await import("./qualifications.ts");
  if (isQualified(family, version, site.env)) return { ...installed, grounds: "locally-qualified" };
  if (await harness.attemptsUnlisted?.(settings, probeOf(harness, executable, site))) {
    return { ...installed, grounds: "attempted" };
  }
  throw discoveryError("HARNESS_INCOMPATIBLE", harness, {
    reason: `Found ${family} ${version} at ${executable}; admitted: ${admittedVersions(family).join(", ")}.`,
    action: `Test and admit it, at no cost, with \`prose cli harness qualify ${family}\`, or install an admitted one: ${harness.installCommand}`,
    detectedVersion: versionLine,
  });
}

export function admissionWarnings({ family }: Harness, { grounds, version }: Admitted): Warning[] {
  if (grounds === "listed") return [];
  const name = `${family} ${version}`;
  return grounds === "locally-qualified"
    ? [{ code: "LOCALLY_QUALIFIED", message: `${name} is admitted as locally qualified.` }]
    : [{ code: "UNQUALIFIED_VERSION", message: `${name} is attempted, but is not qualified.` }];
}
