// SHA256SUMS, which covers every other file of a release.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../src/platform/digest.ts";

export const CHECKSUMS = "SHA256SUMS";
export const SIGNATURE = "SHA256SUMS.minisig";

function computeChecksumLines(directory: string): string[] {
  return readdirSync(directory)
    .filter((name) => name !== CHECKSUMS && name !== SIGNATURE)
    .sort()
    .map((name) => `${sha256(readFileSync(join(directory, name)))}  ${name}\n`);
}

export function writeChecksums(directory: string): void {
  writeFileSync(join(directory, CHECKSUMS), computeChecksumLines(directory).join(""));
}

/** Returns how many files there are, if they are exactly the listed ones. */
export function verifyChecksums(directory: string): number {
  const listed = new Set(readFileSync(join(directory, CHECKSUMS), "utf8").split(/(?<=\n)/));
  const actual = new Set(computeChecksumLines(directory));
  const differing = [...listed.symmetricDifference(actual)];
  if (differing.length === 0) return actual.size;
  const names = new Set(differing.map((line) => line.replace(/^\S+ {2}/, "").trim()));
  throw new Error(`Changed, missing or not in ${CHECKSUMS}: ${[...names].join(", ")}.`);
}
