// Digests all that a pair's outcomes depend on, and names what differs between two such digests.

import { scryptSync } from "node:crypto";
import { join } from "node:path";
import { type Attachments, NO_ATTACHMENTS } from "../../contract/attachments.ts";
import type { Library } from "../../contract/kernel.ts";
import type { Environment } from "../../contract/runner.ts";
import type { RawSetting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { pickPassed } from "../../harness/auth/passed-variables.ts";
import { readHeaders } from "../../harness/auth/route.ts";
import { digestLibrary } from "../../kernel/library.ts";
import { canonicalJson, sha256 } from "../../platform/digest.ts";
import { pickVariables } from "../../platform/environment.ts";
import { isWithin, isWithinAny } from "../../platform/paths.ts";
import type { ReadyPlan } from "../../run/plan/plan.ts";
import { hasGates } from "../../run/request.ts";
import { findSecrets } from "../../secrets/find-secrets.ts";
import { Redactor } from "../../secrets/redaction.ts";
import type { Workspace } from "../../workspace/copy.ts";
import type { Digests, PairRecord, StoredOutcome } from "../formats.ts";
import { SCRIPT, type SuiteCommand } from "../suite/commands.ts";
import type { Matrix, Pair } from "../suite/matrix-file.ts";
import type { NamedFile } from "../suite/programs.ts";
import { locateBeside, RELATIVE } from "../suite/section.ts";

const NOT_FINGERPRINTED = new Set(
  Object.values(general).flatMap(({ key, policy }) => (policy.matrix === "file" ? [] : key)),
);

/** In a header's value, this is a key or an id under any name. */
const OPAQUE = /(?=[a-z]*\d)[a-z\d]{12}/i;
const slowDigests = new Map<string, string>();

/** The parts of a run's plan that go into the fingerprint. */
export type Identity = Pick<
  ReadyPlan,
  "harness" | "harnessVersion" | "payer" | "kernel" | "attachments"
> & { variables: string };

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

/**
 * Digests the passed and tuning variables and the headers, less their secrets, so that a new key
 * costs no run. A secret may go unrecognized, so the digest is salted, slow and short.
 */
export function digestVariables(
  { harness, payer }: ReadyPlan,
  { settings, env }: { settings: Settings; env: Environment },
  cell: string,
): string {
  const tuning = pickVariables(env, harness.tuningVariables ?? []);
  const variables = Object.entries({ ...tuning, ...pickPassed(env, settings, harness) });
  const headers = Object.entries(readHeaders(payer, env).headers).map(
    ([name, value]) => [name, OPAQUE.test(value) ? "" : value] as const,
  );
  const lines = [...variables, ...headers].map(([name, value]) => {
    // Only a header's last word tells what it holds: `x-portkey-provider` is no key.
    const secrets = findSecrets(name.replace(/.*-/, ""), value);
    return [name, secrets.includes(value) ? "" : new Redactor(secrets).text(value)];
  });
  if (lines.length === 0) return "none";
  const salted = canonicalJson([cell, lines.sort()]);
  return slowDigests.getOrInsertComputed(salted, () => scryptSync(salted, cell, 4).toHex());
}

export function describeTags({ task: { tags } }: Pair): Pick<PairRecord, "tags"> {
  return tags.length > 0 ? { tags } : {};
}

/** A part that is absent is left out, so that a new kind of part outdates no stored outcome. */
export function buildPairRecord(
  pair: Pair,
  settings: Settings,
  { harness, harnessVersion, kernel, payer, attachments, variables }: Identity,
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
    // The variables stay out of the fingerprint, which earlier outcomes must still match.
    digests: { ...Object.fromEntries(digests), variables },
    route: digestRoute(...route),
    fingerprint: sha256(canonicalJson({ parts, route })),
  };
}

/** These count only if both sides have them: a library may be unavailable, and 0.1.0 noted no variables. */
const OPTIONAL_PARTS = ["library", "variables"];

/** The names of the parts that differ. */
export function listDifferences(one: Digests, other: Digests): string[] {
  return Object.keys({ ...one, ...other }).filter(
    (part) =>
      one[part] !== other[part] && (!OPTIONAL_PARTS.includes(part) || (one[part] && other[part])),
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
  if (outcome.fingerprint === pair?.fingerprint)
    return !listDifferences(outcome.digests, pair.digests).includes("variables");
  if (!pair?.digests.library && !pair?.digests.program) return false;
  return listChanges(outcome, pair).length === 0;
}
