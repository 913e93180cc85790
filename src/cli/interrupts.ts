import { readFileSync } from "node:fs";
import { problem, RunnerError } from "../contract/errors.ts";
import type { Interrupts } from "../contract/runner.ts";
import { stdout } from "../output/sink.ts";
import { explainLoss, giveUpOnReaders } from "./delivery.ts";

/** Whether SIGHUP is ignored, as under `nohup`. Only Linux tells, in the lowest bit of SigIgn. */
function ignoresHangups(): boolean {
  try {
    return /^SigIgn:\s*\w*[13579bdf]$/m.test(readFileSync("/proc/self/status", "latin1"));
  } catch {
    return false;
  }
}

/** Turns signals, and a stdout that nobody reads any more, into requests to stop. */
export function listenForInterrupts(): Interrupts {
  const [stop, kill] = [new AbortController(), new AbortController()];
  for (const signal of ["SIGINT", "SIGTERM", ...(ignoresHangups() ? [] : ["SIGHUP"])]) {
    process.on(signal, () => {
      const reason = `prose received ${signal}.`;
      giveUpOnReaders(problem("CANCELLED", { reason }));
      if (stop.signal.aborted) kill.abort();
      else stop.abort(reason);
    });
  }
  stdout.closed.addEventListener("abort", () => {
    const lost = explainLoss();
    stop.abort(lost ? RunnerError.from(lost) : "The reader of standard output has hung up.");
  });
  return { stop: stop.signal, kill: kill.signal };
}
