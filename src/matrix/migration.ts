// Turns what an earlier release stored in a results directory into today's format. No other file
// knows an old format. This one only reads: a command that writes the directory stores the
// migrated lines when it replaces outcomes.jsonl, which it does in one rename, before the manifest.

import { join } from "node:path";
import * as z from "zod/mini";
import { blameHostByWords } from "../contract/errors.ts";
import { resultSchema } from "../contract/result.ts";
import { sortProviderFailure, toFailure } from "../harness/reading/failures.ts";
import { parseJson } from "../platform/parse-json.ts";
import { readStored } from "../platform/private-files.ts";
import { MANIFEST } from "../workspace/walk.ts";
import { explainUnusable, gradeError, isError } from "./attempt/grade.ts";
import { manifestSchema, type Outcome, outcomeSchema, pairSchema } from "./formats.ts";
import { noteStep } from "./garbage.ts";
import { toPairKey } from "./names.ts";

/** Reads any release's manifest. The first release recorded no route, and "" matches none. */
export const anyManifestSchema = z.extend(manifestSchema, {
  pairs: z.array(z.extend(pairSchema, { route: z._default(z.string(), "") }).check(noteStep)),
});

/** The second release matched the outcomes of the first, which had no library, by this field. */
const oldPairSchema = z.extend(z.partial(pairSchema, { route: true }), {
  fingerprintWithoutLibrary: z.optional(z.string()),
});

const oldResultSchema = z.pick(resultSchema, {
  adapter: true,
  digests: true,
  error: true,
  nativeConfiguration: true,
});

/** What we need of an outcome of the first release. The second may have added `digests` to it. */
const oldOutcomeSchema = z.extend(
  z.partial(outcomeSchema, { status: true, score: true, digests: true, provenance: true }),
  { result: z.nullable(oldResultSchema) },
);

type OldPair = z.infer<typeof oldPairSchema>;
type OldOutcome = z.infer<typeof oldOutcomeSchema>;

/** The first release called every error a failure, so its codes and words must tell them apart. */
function wasError({ result, failureCode, failureReason }: OldOutcome): boolean {
  if (!result) return true;
  const { error } = result;
  const reason = failureReason ?? "";
  if (!error) return failureCode === "CHECK_FAILED" && reason.includes("could not be started");
  if (isError(error)) return true;
  if (error.code !== "HARNESS_FAILED") return false;
  // That release had no code for an empty account or a full disk, and knew few outages.
  const ending = sortProviderFailure(Number(error.details?.httpStatus), reason) ?? "final";
  return isError(toFailure(ending, { reason })) || blameHostByWords(reason, "") !== undefined;
}

/** The first release kept an outcome's digests only in the manifest. */
function findDigests({ fingerprint }: OldOutcome, pair: OldPair | undefined): Outcome["digests"] {
  if (!pair || fingerprint !== (pair.fingerprintWithoutLibrary ?? pair.fingerprint)) return {};
  const { library: _, ...digests } = pair.digests;
  return digests;
}

function deriveNewFields(outcome: OldOutcome, pair: OldPair | undefined): Partial<Outcome> {
  const { passed, result } = outcome;
  const status = passed ? "passed" : wasError(outcome) ? "error" : "failed";
  return {
    status,
    score: status === "error" ? null : Number(passed),
    digests: outcome.digests ?? findDigests(outcome, pair),
    provenance: {
      harnessVersion: result?.adapter.harnessVersion ?? null,
      model: null,
      kernelSha256: result?.digests.deliveredImageSha256 ?? null,
      librarySha256: null,
      permissionMode: result?.nativeConfiguration?.permissionMode ?? null,
      confined: false,
    },
  };
}

function readOldPairs(directory: string): Map<string, OldPair> {
  const stored = readStored(join(directory, MANIFEST), z.object({ pairs: z.array(oldPairSchema) }));
  return new Map(stored?.pairs.map((pair) => [toPairKey(pair), pair]));
}

const failedCheckSchema = z.object({
  failureCode: z.literal("CHECK_FAILED"),
  failureReason: z.string(),
  check: z.looseObject({ exitCode: z.int(), output: z.string() }),
});

/** Both releases counted a check that could not run against the agent. As an error, it is only scored again. */
function excuseUnusableCheck(line: string): string {
  if (!line.includes('"CHECK_FAILED"')) return line;
  const old = failedCheckSchema.safeParse(parseJson(line)).data;
  if (!old || !explainUnusable(old.check)) return line;
  const grade = gradeError("CHECK_UNUSABLE", old.failureReason);
  return JSON.stringify({ ...JSON.parse(line), ...grade, check: old.check });
}

/** Gives a line of the directory's outcomes.jsonl in today's format. A damaged line stays as it is. */
export function createMigration(directory: string): (line: string) => string {
  let pairs: Map<string, OldPair> | undefined;
  const addFields = (line: string): string => {
    // Every later outcome has this key, and within a JSON string its quotes would be escaped.
    if (line.includes('"provenance":')) return line;
    const old = oldOutcomeSchema.safeParse(parseJson(line)).data;
    if (!old) return line;
    pairs ??= readOldPairs(directory);
    const fields = deriveNewFields(old, pairs.get(toPairKey(old)));
    return JSON.stringify({ ...JSON.parse(line), ...fields });
  };
  return (line) => excuseUnusableCheck(addFields(line));
}
