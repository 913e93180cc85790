// Gives an outcome of the first release the fields that it lacks, from what it did record.
import { blameHostByWords } from "../contract/errors.ts";
import { toFailure } from "../harness/reading/endings.ts";
import { sortProviderFailure } from "../harness/reading/provider-failure.ts";
import { isError } from "./attempt/verdict.ts";
import type { Provenance, StoredOutcome, WrittenOutcome } from "./formats.ts";

function wasError({ result, failureCode, failureReason }: WrittenOutcome): boolean {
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

function recallProvenance({ result }: WrittenOutcome): Provenance {
  return {
    harnessVersion: result?.adapter.harnessVersion ?? null,
    model: result?.model ?? null,
    kernelSha256: result?.digests.deliveredImageSha256 ?? null,
    librarySha256: null,
    permissionMode: result?.nativeConfiguration?.permissionMode ?? null,
    confined: false,
  };
}

export function completeOutcome(outcome: WrittenOutcome): StoredOutcome {
  const status =
    outcome.status ?? (outcome.passed ? "passed" : wasError(outcome) ? "error" : "failed");
  return {
    ...outcome,
    status,
    score: status === "error" ? null : (outcome.score ?? Number(outcome.passed)),
    provenance: outcome.provenance ?? recallProvenance(outcome),
  };
}
