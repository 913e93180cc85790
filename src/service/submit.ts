// Submits a run. Its session is the idempotency key: however often it is sent, one run starts.
import { RunnerError } from "../contract/errors.ts";
import type { Client } from "./client.ts";
import { type Ending, type Follower, readRunIdHeader } from "./follower.ts";
import { isRefusal, type Refusal } from "./refusal.ts";
import { judgeEnding, type RunOutcome } from "./run-outcome.ts";
import type { PreparedSubmission } from "./submission.ts";

const DUPLICATE_MESSAGE = "This session already has a run.";

export interface Attempt extends PreparedSubmission {
  /** Whether the user named the session, so that an earlier command may have sent it. */
  resumed: boolean;
  /** Called between the journal's write and the first request. */
  onJournalled(): Promise<void>;
}

function ambiguityError(reason: string, serviceStatus?: number): RunnerError {
  return new RunnerError("RUN_SUBMISSION_AMBIGUOUS", { reason, serviceStatus });
}

function reuse(runId: string, { status }: Follower): RunOutcome {
  return { detached: true, run: { run_id: runId, status }, reused: true };
}

function judgeConflict(conflict: Refusal, follower: Follower, resumed: boolean): RunOutcome {
  const resent = follower.requests > 1;
  const { headers, body, status } = conflict;
  const runId = readRunIdHeader(headers) ?? body.run_id;
  if (runId) {
    follower.learn(runId);
    if (!resent) return reuse(runId, follower);
    const reason = "The run started, but the connection that carried its events was lost.";
    const kind = follower.following.detach ? "detached" : "lost";
    return judgeEnding({ kind, reason }, runId, follower);
  }
  const duplicate = body.code === undefined && body.error?.startsWith(DUPLICATE_MESSAGE);
  if (resent || (resumed && duplicate)) throw ambiguityError(conflict.message, status);
  throw conflict;
}

function judgeSubmission(ending: Ending, follower: Follower): RunOutcome {
  if (follower.runId) return judgeEnding(ending, follower.runId, follower);
  if (ending.kind === "closed" && follower.error !== undefined) {
    throw new RunnerError("HOSTED_RUN_FAILED", { reason: follower.error });
  }
  throw ambiguityError("reason" in ending ? ending.reason : "The service never named the run.");
}

function wentUnanswered({ kind }: Ending, { runId, heard }: Follower): boolean {
  return (kind === "lost" || kind === "closed") && !runId && !heard;
}

export async function submitRun(
  client: Client,
  follower: Follower,
  { request, sourceSha256, resumed, onJournalled }: Attempt,
): Promise<RunOutcome> {
  const { journal } = client;
  const { session } = follower.following;
  const knownRunId = journal.bySession(session)?.runId;
  if (knownRunId) {
    follower.learn(knownRunId);
    return reuse(knownRunId, follower);
  }
  await client.requireCredential();
  journal.prune();
  journal.begin(session, sourceSha256);
  await onJournalled();

  try {
    let ending = await follower.follow(request);
    if (wentUnanswered(ending, follower)) ending = await follower.follow(request);
    return judgeSubmission(ending, follower);
  } catch (error) {
    if (isRefusal(error, 409)) return judgeConflict(error, follower, resumed);
    throw error;
  }
}
