// What is known about an installed harness, from its version up to its admission, and how versions compare.
import type { Environment } from "../../contract/runner.ts";
import type { Captured } from "../../process/guardian-protocol.ts";

export interface Installed {
  executable: string;
  version: string;
  /** The whole line in which the harness printed its version. */
  versionLine: string;
}

export interface Admitted extends Installed {
  admittedAs: "listed" | "locally-qualified" | "attempted";
}

/** Runs a program briefly for its output, with no credential unless `more` has one. */
export type Probe = (args: readonly string[], more?: Environment) => Promise<Captured>;

export interface AdmittedVersions {
  /** Run for real against the scripted model. */
  tested: readonly string[];
  /** Admitted because the earlier runner admitted them. */
  inherited?: readonly string[];
  /** A semver range, all of whose stable versions the earlier runner admitted. */
  range?: string;
}

export function listAdmitted({ tested, inherited = [], range }: AdmittedVersions): string[] {
  return range ? [range] : [...tested, ...inherited];
}

export async function satisfies(version: string, range: string): Promise<boolean> {
  return (await import("semver/functions/satisfies")).default(version, range);
}

export async function isListed(versions: AdmittedVersions, version: string): Promise<boolean> {
  const { tested, inherited = [], range } = versions;
  if (tested.includes(version) || inherited.includes(version)) return true;
  return range !== undefined && satisfies(version, range);
}

/** Whether `version` is older than a stable `release`. Avoids semver, which takes 2 ms to load. */
export function precedes(version: string, release: string): boolean {
  const pad = (text: string): string => text.replace(/\d+/g, (digits) => digits.padStart(9, "0"));
  return version.startsWith(`${release}-`) || pad(version) < pad(release);
}
