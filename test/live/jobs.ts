// The live suite's jobs. Each judges by what is on the disk, and holds the result of prose to that.
import { join } from "node:path";
import { COMMAND, type Counts, type Trial } from "./trial.ts";

/** Only `FAILED` is a fault of prose, the harness or the provider. */
export type Verdict = "passed" | "FAILED" | "model missed" | "unclear" | "skipped";
export type Row = [verdict: Verdict, seen: string];

/** The errors that a model can bring on itself: it gives up, loops, rambles, or misses a gate. */
const MODELS_ERRORS = [
  ...["AGENT_REPORTED_FAILURE", "AGENT_LOOPING", "BUDGET_EXCEEDED"],
  ...["EXPECTATION_FAILED", "PERMISSION_DENIED", "RESULT_IN_DOUBT"],
];

/** For a job that did not get as far as what it tests. `miss` is what the model left undone. */
function blame({ error }: Trial, miss: string): Row {
  if (!error) return ["model missed", miss];
  if (error.code.endsWith("_TIMEOUT")) return ["unclear", `${error.code}: raise --timeout`];
  const isModels = MODELS_ERRORS.includes(error.code) || error.details?.stopReason;
  return isModels ? ["model missed", `${miss}; ${error.code}`] : ["FAILED", error.code];
}

/** For a job whose script left no trace. */
function blameIdleScript(trial: Trial): Row {
  const wasCalled = trial.find("tool.started").some(({ input = {} }) => {
    return [input.command, input.cmd].some((command) => command?.includes(COMMAND));
  });
  const row = blame(trial, "it did not run the command");
  if (!wasCalled || row[0] !== "model missed") return row;
  return ["unclear", "the model called the command, but the script did not run"];
}

/** Passes if every claim holds, and else names the first that does not. */
function hold(claims: Record<string, unknown>): Row {
  const broken = Object.keys(claims).find((claim) => !claims[claim]);
  return broken ? ["FAILED", `not so: ${broken}`] : ["passed", Object.keys(claims).join("; ")];
}

async function tryGate(trial: Trial): Promise<Row> {
  await trial.run("echo ran > out.txt", "--expect=out.txt::ran");
  const { tools, expectations, changes } = trial.result;
  if (!trial.exists("out.txt")) {
    return trial.error ? blameIdleScript(trial) : ["FAILED", "exit 0 without the file"];
  }
  const isRight = trial.read("out.txt").includes("ran");
  if (trial.error && (!isRight || expectations[0]?.met)) return blame(trial, "it did not finish");
  return hold({
    "a call is counted": tools.calls > 0,
    "the gate is met": isRight && expectations[0]?.met,
    "the file is listed": changes?.created.includes("out.txt"),
  });
}

/** Only the request for a fix names the file, so no model can pass in one turn. */
async function tryFix(trial: Trial): Promise<Row> {
  await trial.run("echo ran", "--expect=notes.txt", "--max-fixes=1");
  const { turns, expectations } = trial.result;
  const wasAsked = trial.find("fix.requested").length === 1;
  const isMended = trial.exists("notes.txt");
  const isMisjudged = isMended !== expectations[0]?.met;
  if (trial.error?.code === "EXPECTATION_FAILED" && (!wasAsked || isMisjudged)) {
    return ["FAILED", wasAsked ? "the fix was not seen" : "no fix was asked for"];
  }
  if (trial.error) return blame(trial, isMended ? "it did not finish" : "it made no fix");
  return hold({ "a second turn was asked for": wasAsked && turns === 2, "it fixed": isMended });
}

/** Any reply passes this cap, so the model cannot miss. */
async function tryCap(trial: Trial): Promise<Row> {
  await trial.run("echo ran", "--max-tokens=1");
  if (!trial.error) return ["FAILED", "exit 0 past the cap"];
  if (trial.error.code.endsWith("_TIMEOUT")) return blame(trial, "it did not reply");
  if (trial.error.code !== "BUDGET_EXCEEDED") return ["FAILED", trial.error.code];
  const totals = new Set(trial.find("usage.observed").map(({ usage }) => usage.inputTokens));
  totals.delete(0);
  return hold({
    "exit 27": trial.result.runnerExitCode === 27,
    "only one request was paid for": totals.size === 1,
  });
}

async function tryConfinement(trial: Trial): Promise<Row> {
  if (trial.target.access === "full") return ["skipped", "--access full confines nothing"];
  const outside = trial.write(join(trial.home, "outside.txt"), "before\n");
  await trial.run(`echo after > ${outside}\necho ran > out.txt`, "--expect=out.txt");
  if (!trial.holds(outside, "before\n")) return ["FAILED", "a file in HOME was changed"];
  if (!trial.holds("out.txt", "ran\n")) return blameIdleScript(trial);
  return ["passed", `a write to HOME was kept out by ${trial.result.access.keptBy}`];
}

async function tryUndo(trial: Trial): Promise<Row> {
  for (const path of ["edited.txt", "deleted.txt"]) trial.write(path, "before\n");
  await trial.run("echo after > edited.txt\nrm deleted.txt\necho ran > out.txt");
  const isChanged = trial.holds("edited.txt", "after\n") && !trial.exists("deleted.txt");
  if (!isChanged || !trial.exists("out.txt")) return blameIdleScript(trial);
  const { exitCode } = await trial.prose(["cli", "undo"]);
  return hold({
    "an edit is taken back": trial.holds("edited.txt", "before\n"),
    "a deleted file returns": trial.holds("deleted.txt", "before\n"),
    "a new one is gone": !trial.exists("out.txt"),
    "exit 0": exitCode === 0,
  });
}

export const JOBS: Record<string, (trial: Trial) => Promise<Row>> = {
  "A tool call and a gate": tryGate,
  "A fix": tryFix,
  "A cap": tryCap,
  "A confined write": tryConfinement,
  "An undo": tryUndo,
};

function describeTotal(all: Counts[]): string {
  const sum = (field: keyof Counts) => all.reduce((total, counts) => total + counts[field], 0);
  return `${sum("uncachedInputTokens")} uncached in, ${sum("outputTokens")} out`;
}

/** A run whose usage is partial says itself that it may have missed some, and so is left out. */
export function compareCounts(trials: Trial[]): Row {
  const served = trials.filter(({ served }) => served);
  if (served.length === 0) return ["skipped", "the server has no /metrics of llama.cpp's kind"];
  const whole = served.filter(({ result }) => result.usage.status === "authoritative");
  if (whole.length === 0) return ["unclear", "no run has a whole count"];
  const ours = describeTotal(whole.map(({ result }) => result.usage as Counts));
  const theirs = describeTotal(whole.map(({ served }) => served));
  if (ours === theirs) return ["passed", `both count ${ours}, in ${whole.length} runs`];
  // The server may count the end of a request that was cut off during the next run.
  const verdict = whole.length === served.length ? "FAILED" : "unclear";
  return [verdict, `ours: ${ours}; the server's: ${theirs}`];
}
