// `--retries`: waits out a limit or an outage, and goes on with the same conversation.
import { interrupted } from "../contract/errors.ts";
import { general } from "../contract/settings.ts";
import { unlessAborted } from "../platform/clock.ts";
import { findTransportFailure } from "./judge/verdict.ts";
import { findBreach } from "./record/limits.ts";
import type { Run } from "./run.ts";
import { chooseWaitMs } from "./waits.ts";

export const RETRY_REQUEST = JSON.stringify({
  schema: "openprose.retry-request/1",
  request:
    "Your provider was not available for a while. Go on with the same job from where you stopped, " +
    "and repeat no step that is done. Then give your whole final answer, in the form that the task asks for.",
});

/** Call it after a turn. Says whether to take that turn again, once the wait is over. */
export async function awaitRetry({ plan, context, recorder, tries }: Run): Promise<boolean> {
  const { settings, interrupts } = context.request;
  const { state, limits } = recorder;
  const error = findTransportFailure(state);
  if (!error?.retryable || interrupts.stop.aborted || findBreach(state, limits)) return false;
  const waitMs = chooseWaitMs(error, state.retries);
  if (waitMs >= tries.deadline.remainingMs) return false;

  tries.add(plan, state, { error });
  recorder.record({
    kind: "retry.scheduled",
    retry: state.retries + 1,
    maxRetries: settings.get(general.retries),
    until: new Date(Date.now() + waitMs).toJSON(),
    error,
  });
  await unlessAborted(AbortSignal.any([interrupts.stop, recorder.stopped]), Bun.sleep(waitMs));
  if (interrupts.stop.aborted) recorder.cancel("caller", interrupted(interrupts.stop).problem);
  return !recorder.state.stopped;
}
