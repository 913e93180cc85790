// Checks that cancelling a run in the middle of a command leaves no process and no file.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { CheckResult } from "../../contract/qualification.ts";
import type { RunResult } from "../../contract/result.ts";
import { inOrder } from "../script.ts";
import { check } from "./check.ts";
import { describeEnding, type Rehearsal, Stage } from "./stage.ts";

const POLL_MS = 20;
/** Long enough for a command that is still alive to write several more lines. */
const LISTEN_MS = 400;
const PULSE_FILE = "pulse.txt";

/** Shows that it is alive by writing, since a sandbox may renumber pids. It ends in a minute. */
const COMMAND = `for beat in $(seq 600); do echo "$TMPDIR" >> ${PULSE_FILE}; sleep 0.1; done`;

function readPulse(workspace: string): string {
  const path = join(workspace, PULSE_FILE);
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

async function findCancelFault(result: RunResult, workspace: string): Promise<string | undefined> {
  const pulse = readPulse(workspace);
  if (pulse === "") return `The command never started; the run ended in ${describeEnding(result)}.`;
  if (result.error?.code !== "CANCELLED") return `The run ended in ${describeEnding(result)}.`;
  await Bun.sleep(LISTEN_MS);
  if (readPulse(workspace) !== pulse) return "The command was still running.";
  const [temporary = ""] = pulse.split("\n");
  const left = [
    ...readdirSync(workspace).filter((name) => name !== PULSE_FILE),
    ...(existsSync(temporary) ? [temporary] : []),
  ];
  return left.length > 0 ? `This was left behind: ${left.join(", ")}.` : undefined;
}

export async function checkCancellation(rehearsal: Rehearsal): Promise<CheckResult[]> {
  using stage = new Stage(rehearsal, inOrder({ shell: COMMAND }, { text: "Done." }));
  const cancel = new AbortController();
  const watcher = setInterval(() => {
    if (readPulse(stage.workspace)) cancel.abort("The rehearsal cancelled it.");
  }, POLL_MS);
  const { result } = await stage.perform(cancel.signal).finally(() => clearInterval(watcher));
  const fault = await findCancelFault(result, stage.workspace);
  return [check("cancel", "Cancelling in the middle of a command leaves nothing", fault)];
}
