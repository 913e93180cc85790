// What the tests of `prose cli harness qualify` share.
import { afterAll, expect } from "bun:test";
import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { qualificationReportSchema } from "../../src/contract/qualification.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { NOTHING_LEFT, Scratch } from "../support/scratch.ts";

export const QUALIFY = ["cli", "harness", "qualify"];
export const CHECKS = ["kernel", "tool", "success", "rejected-key", "isolation", "cancel"];

// A prose with no harness beside it, so that it finds a faulty one on PATH.
const elsewhere = new Scratch();
export const binary = join(elsewhere.root, "prose");
copyFileSync(PROSE, binary);
afterAll(() => elsewhere[Symbol.dispose]());

export function recorded(box: Scratch) {
  const files = readdirSync(box.home, { recursive: true, encoding: "utf8" });
  return files.filter((path) => path.includes("qualifications/"));
}

export async function faultsOf(box: Scratch, id: string) {
  const { exitCode, json } = await box.prose([...QUALIFY, id, "--json"], { binary });
  const { checks, ...report } = qualificationReportSchema.parse(json);
  expect(exitCode).toBe(10);
  expect(report).toMatchObject({ qualified: false, error: { code: "HARNESS_INCOMPATIBLE" } });
  expect(recorded(box)).toEqual([]);
  expect(box.leftovers()).toEqual(NOTHING_LEFT);
  return Object.fromEntries(checks.flatMap(({ id, reason }) => (reason ? [[id, reason]] : [])));
}
