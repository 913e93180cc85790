// What a person is told when a try has failed and another follows.
import type { EventOf } from "../contract/events.ts";
import type { RunResult } from "../contract/result.ts";
import { clip } from "../platform/clip.ts";
import { countChanges } from "./changes.ts";

const MAX_CAUSE_CHARACTERS = 200;

export function nameModel({ harness, model }: { harness: string; model: string | null }): string {
  return model ? `${model} on ${harness}` : harness;
}

export function describeNextTry(event: EventOf<"retry.scheduled" | "fallback.started">): string {
  const { message = "The program reported failure.", details } = event.error ?? {};
  const [firstLine = ""] = String(details?.reason ?? message).split("\n");
  const cause = clip(firstLine, MAX_CAUSE_CHARACTERS).replace(/[.:]?$/, ".");
  if (event.kind === "fallback.started") return `${cause} Falling back to ${nameModel(event)}.`;
  const awaited = details?.resetsAt ? "the provider's limit to reset" : "the provider to recover";
  const until = event.until.replace(/\.\d+Z$/, "Z");
  return `${cause} Waiting until ${until} for ${awaited}, then retry ${event.retry} of ${event.maxRetries}.`;
}

/** Where to find the work of each try that was put back. */
export function describeEarlierTries({ tries = [], record }: RunResult): string[] {
  return tries.slice(0, -1).flatMap((one, index) => {
    if (countChanges(one.changes) === 0 || !record) return [];
    return `Try ${index + 1}, ${nameModel(one)}, was put back. To see its changes: prose cli diff ${record.id} --try ${index + 1}`;
  });
}
