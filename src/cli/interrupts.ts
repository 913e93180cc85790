import { readFileSync } from "node:fs";
import type { Interrupts } from "../contract/runner.ts";
import { stderr, stdout } from "../output/sink.ts";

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
      if (stop.signal.aborted) return kill.abort();
      stop.abort(`prose received ${signal}.`);
      stdout.giveUpOnStall();
      stderr.giveUpOnStall();
    });
  }
  stdout.closed.addEventListener("abort", () =>
    stop.abort(`Standard output cannot be written (${stdout.failure}).`),
  );
  return { stop: stop.signal, kill: kill.signal };
}
