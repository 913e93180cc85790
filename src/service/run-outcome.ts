// What the end of a stream, or of a run, means for the command that followed it.
import { RunnerError } from "../contract/errors.ts";
import type { FinishedRun } from "./events.ts";
import type { Ending, Follower } from "./follower.ts";
import type { RunRecord } from "./records.ts";

export type RunOutcome =
  | { detached: false; run: FinishedRun | RunRecord }
  | { detached: true; run: { run_id: string; status: string }; reused?: true };

/** Only a completed run is a success. */
export function judgeRun(run: FinishedRun | RunRecord): RunOutcome {
  const { cancelled, status, error } = run;
  if (!cancelled && status === "completed") return { detached: false, run };
  throw new RunnerError(cancelled ? "HOSTED_RUN_CANCELLED" : "HOSTED_RUN_FAILED", {
    reason: error || `The run ended with the status ${status}.`,
    run,
    files: run.files,
  });
}

export function judgeEnding(ending: Ending, runId: string, follower: Follower): RunOutcome {
  switch (ending.kind) {
    case "finished":
      return judgeRun(ending.run);
    case "detached":
      return { detached: true, run: { run_id: runId, status: follower.status } };
    case "deadline":
      throw new RunnerError("SERVICE_WATCH_DEADLINE");
    case "closed":
      if (follower.error !== undefined) {
        throw new RunnerError("HOSTED_RUN_FAILED", { reason: follower.error });
      }
      throw new RunnerError("HOSTED_RUN_DETACHED", {
        reason: "The service closed the stream before the run ended.",
      });
    default:
      throw new RunnerError("HOSTED_RUN_DETACHED", { reason: ending.reason });
  }
}
