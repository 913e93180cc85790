// `--retries`: waits out a limit or an outage, and goes on with the same conversation.

import { interrupted } from "../contract/errors.ts";
import { general } from "../contract/settings.ts";
import { unlessAborted } from "../platform/clock.ts";
import { parseJson } from "../platform/parse-json.ts";
import { findTransportFailure } from "./judge/verdict.ts";
import { findBreach } from "./record/limits.ts";
import type { Run } from "./run.ts";
import { chooseWaitMs } from "./waits.ts";

const REQUEST =
  "Your provider was not available for a while. Go on with the same job from where you stopped, " +
  "and repeat no step that is done. Then give your whole final answer, in the form that the task asks for.";

/** `unanswered` is a message that the harness may or may not have stored. */
function writeRetryRequest(unanswered?: string): string {
  const resent = unanswered && {
    note: "This was the last message to you. If you see it twice, it still counts once.",
    message: parseJson(unanswered) ?? unanswered,
  };
  return JSON.stringify({ schema: "openprose.retry-request/1", request: REQUEST, ...resent });
}

/** Gives the agent `input`, with as many retries as that needs and the run has left. */
export async function takeTurn(run: Run, input: string): Promise<void> {
  const { context, recorder, tries } = run;
  const { turns, tools } = recorder.state;
  const isOpening = turns === 0 && !run.session?.continued;
  for (let next = input; ; ) {
    const hasRetry = recorder.state.retries < context.request.settings.get(general.retries);
    recorder.outages.hasAlternative =
      hasRetry || tries.hasFallback || context.request.hasRetry === true;
    await run.turn(next, isOpening && next === input);
    if (!hasRetry || !(await awaitRetry(run))) return;
    if (recorder.state.tools.calls > tools.calls) next = writeRetryRequest();
    else if (!isOpening) next = writeRetryRequest(input);
  }
}

/** Says whether to take the latest turn again, once the wait is over. */
async function awaitRetry({ plan, context, recorder, tries }: Run): Promise<boolean> {
  const { settings, interrupts } = context.request;
  const { state, limits } = recorder;
  const error = findTransportFailure(state);
  if (!error?.retryable || interrupts.stop.aborted || findBreach(state, limits)) return false;
  // A second silence would use up the time that the first has left for the fallback.
  if (error.code === "IDLE_TIMEOUT" && tries.hasFallback) return false;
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
