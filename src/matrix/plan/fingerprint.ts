// Digests all that a pair's outcomes depend on, and names what differs between two such digests.

import { join } from "node:path";
import { type Attachments, NO_ATTACHMENTS } from "../../contract/attachments.ts";
import type { Library } from "../../contract/kernel.ts";
import type { RawSetting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { digestLibrary } from "../../kernel/library.ts";
import { canonicalJson, sha256 } from "../../platform/digest.ts";
import { isWithin, isWithinAny } from "../../platform/paths.ts";
import type { ReadyPlan } from "../../run/plan/plan.ts";
import { hasGates } from "../../run/request.ts";
import type { Workspace } from "../../workspace/copy.ts";
import type { Digests, PairRecord, StoredOutcome } from "../formats.ts";
import { SCRIPT, type SuiteCommand } from "../suite/commands.ts";
import type { Matrix, Pair } from "../suite/matrix-file.ts";
import type { NamedFile } from "../suite/programs.ts";
import { locateBeside, RELATIVE } from "../suite/section.ts";

const NOT_FINGERPRINTED = new Set(
  Object.values(general).flatMap(({ key, policy }) => (policy.matrix === "file" ? [] : key)),
);

/** The parts of a run's plan that go into the fingerprint. */
export type Identity = Pick<
  ReadyPlan,
  "harness" | "harnessVersion" | "payer" | "kernel" | "attachments"
>;

/** What a case is made of, on every cell. */
export interface CaseFiles {
  source: { workspace: Workspace; digest: string };
  setup: SuiteCommand | undefined;
  check: SuiteCommand | undefined;
  named: NamedFile[];
  /** A digest of the `named` files, and when the last was edited. */
  program: { digest: string; editedAt: number } | undefined;
}

export function digestBriefly(text: string): string {
  return Bun.hash.xxHash3(text).toString(36);
}

export function serializeValues(values: Iterable<RawSetting>): string {
  const entries = [...values].map(({ key, written, value }) => [key, written ?? value]);
  return canonicalJson(Object.fromEntries(entries));
}

/** Leaves out the paths of the skills, which differ between machines. */
function serializeAttachments({ skills, ...rest }: Attachments): string {
  return canonicalJson({ ...rest, skills: skills.map(({ library }) => library.sha256) });
}

/** A suite may lie in its kernel's library. An edit to its file or its checks must outdate no run. */
export function digestWithoutSuite({ directory, files }: Library, matrix: Matrix): string {
  const words = new Set(matrix.cases.flatMap(({ check }) => check?.words ?? []));
  const scorers = [...words].filter((word) => RELATIVE.test(word) || SCRIPT.test(word));
  const own = new Set([`./${matrix.title}`, ...scorers].map((word) => locateBeside(matrix, word)));
  const hidden = [...matrix.hidden].filter(
    (path) => path !== directory && isWithin(directory, path),
  );
  const isOwn = (path: string): boolean => own.has(path) || isWithinAny(hidden, path);
  return digestLibrary(files.filter(({ path }) => !isOwn(join(directory, path))));
}

function digestRoute(profile: string | null, providerUrl: string | null): string {
  return digestBriefly(canonicalJson([profile, providerUrl]));
}

export function describeTags({ task: { tags } }: Pair): Pick<PairRecord, "tags"> {
  return tags.length > 0 ? { tags } : {};
}

/** A part that is absent is left out, so that a new kind of part outdates no stored outcome. */
export function buildPairRecord(
  pair: Pair,
  settings: Settings,
  { harness, harnessVersion, kernel, payer, attachments }: Identity,
  { source, setup, check, program }: CaseFiles,
  library: string | undefined,
): PairRecord {
  const values = [...settings.given.values()].filter(({ key }) => !NOT_FINGERPRINTED.has(key));
  const parts = {
    argv: canonicalJson(pair.task.argv),
    settings: serializeValues(values),
    workspace: source.digest,
    check: check?.digest ?? "",
    kernel: kernel.sha256 + kernel.image.sha256,
    harnessVersion: harnessVersion ?? "",
    ...(setup && { setup: setup.digest }),
    ...(attachments !== NO_ATTACHMENTS && { attachments: serializeAttachments(attachments) }),
    ...(library && { library }),
    ...(pair.task.texts && { files: canonicalJson(pair.task.texts) }),
    ...(program && { program: program.digest }),
  };
  const digests = Object.entries(parts).map(([name, text]) => [name, digestBriefly(text)]);
  // The route is in the fingerprint, so that a rehearsal is not reused for the real run.
  const route = [payer.profile.id, payer.providerUrl] as const;
  return {
    case: pair.case,
    cell: pair.cell,
    harness: harness.id,
    harnessVersion,
    model: settings.get(general.model) ?? null,
    ...describeTags(pair),
    ...(!check && !hasGates(settings) && { scored: false }),
    ...(program && { programEditedAt: program.editedAt }),
    digests: Object.fromEntries(digests),
    route: digestRoute(...route),
    fingerprint: sha256(canonicalJson({ parts, route })),
  };
}

/** The names of the parts that differ. A library counts only if both sides have one, as it may be unavailable. */
export function listDifferences(one: Digests, other: Digests): string[] {
  return Object.keys({ ...one, ...other }).filter(
    (part) => one[part] !== other[part] && (part !== "library" || (one[part] && other[part])),
  );
}

/** The names of the parts in which a pair has changed since this outcome of it. */
export function listChanges({ digests, result }: StoredOutcome, pair: PairRecord): string[] {
  // An outcome that recorded no program ran today's, unless that was edited after the run began.
  const isSameProgram =
    !digests.program &&
    Date.parse(result?.timing.startedAt ?? "") > (pair.programEditedAt ?? Infinity);
  const parts = listDifferences(digests, pair.digests).filter(
    (part) => part !== "program" || !isSameProgram,
  );
  const isRerouted =
    result && digestRoute(result.auth.profile, result.auth.providerUrl) !== pair.route;
  return isRerouted ? [...parts, "route"] : parts;
}

/** Whether the outcome counts for the pair. One that recorded no library counts under any library. */
export function isCurrent(outcome: StoredOutcome, pair: PairRecord | undefined): boolean {
  if (outcome.fingerprint === pair?.fingerprint) return true;
  if (!pair?.digests.library && !pair?.digests.program) return false;
  return listChanges(outcome, pair).length === 0;
}
