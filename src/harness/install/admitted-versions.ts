import type { AdmittedVersions } from "./installation.ts";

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
