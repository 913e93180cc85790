// Digests all that a pair's outcomes depend on, and names what differs between two such digests.
import { type Attachments, NO_ATTACHMENTS } from "../../contract/attachments.ts";
import type { RawSetting } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { canonicalJson } from "../../platform/canonical-json.ts";
import { sha256 } from "../../platform/digest.ts";
import type { ReadyPlan } from "../../run/plan/plan.ts";
import type { Digests, PairRecord, StoredOutcome } from "../formats.ts";
import type { Pair } from "./pairs.ts";

const NOT_FINGERPRINTED = new Set(
  Object.values(general).flatMap(({ key, policy }) => (policy.matrix === "file" ? [] : key)),
);

/** What runs a pair. */
export type Identity = Pick<
  ReadyPlan,
  "harness" | "harnessVersion" | "payer" | "kernel" | "attachments"
>;

/** The digests of the files that a pair reads. */
export interface Contents {
  workspace: string;
  setup: string | undefined;
  check: string | undefined;
  library: string | undefined;
}

export function digestBriefly(text: string): string {
  return Bun.hash.xxHash3(text).toString(36);
}

export function serializeValues(values: Iterable<RawSetting>): string {
  const entries = [...values].map(({ key, written, value }) => [key, written ?? value]);
  return canonicalJson(Object.fromEntries(entries));
}

/** By content, and without the places of the skills, which differ between machines. */
function serializeAttachments({ skills, ...rest }: Attachments): string {
  return canonicalJson({ ...rest, skills: skills.map(({ library }) => library.sha256) });
}

export function digestRoute(profile: string | null, providerUrl: string | null): string {
  return digestBriefly(canonicalJson([profile, providerUrl]));
}

/** A part that is absent is left out, so that a released outcome keeps its fingerprint. */
export function buildPairRecord(
  pair: Pair,
  given: Iterable<RawSetting>,
  { harness, harnessVersion, kernel, payer, attachments }: Identity,
  { workspace, setup, check = "", library }: Contents,
): PairRecord {
  const values = [...given].filter(({ key }) => !NOT_FINGERPRINTED.has(key));
  const libraryFreeParts = {
    argv: canonicalJson(pair.task.argv),
    settings: serializeValues(values),
    workspace,
    check,
    kernel: kernel.sha256 + kernel.image.sha256,
    harnessVersion: harnessVersion ?? "",
    ...(setup && { setup }),
    ...(attachments !== NO_ATTACHMENTS && { attachments: serializeAttachments(attachments) }),
  };
  const parts = { ...libraryFreeParts, ...(library && { library }) };
  const digests = Object.entries(parts).map(([name, text]) => [name, digestBriefly(text)]);
  // The route is in the fingerprint, so that a rehearsal is not reused for the real run.
  const route = [payer.profile.id, payer.providerUrl] as const;
  const model = values.find(({ key }) => key === general.model.key);
  return {
    case: pair.case,
    cell: pair.cell,
    harness: harness.id,
    harnessVersion,
    model: model ? String(model.value) : null,
    digests: Object.fromEntries(digests),
    route: digestRoute(...route),
    fingerprint: sha256(canonicalJson({ parts, route })),
    fingerprintWithoutLibrary: library && sha256(canonicalJson({ parts: libraryFreeParts, route })),
  };
}

export function isCurrent(outcome: StoredOutcome, pair: PairRecord | undefined): boolean {
  return [pair?.fingerprint, pair?.fingerprintWithoutLibrary].includes(outcome.fingerprint);
}

/** A library that only one side recorded cannot differ. */
export function listDifferences(one: Digests, other: Digests): string[] {
  return Object.keys({ ...one, ...other }).filter(
    (part) => one[part] !== other[part] && (part !== "library" || (one[part] && other[part])),
  );
}
