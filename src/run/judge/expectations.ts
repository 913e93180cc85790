// Checks the files of `--expect`. This finds what no stream shows, such as a blocked write.
import { isAbsolute, relative } from "node:path";
import { blameHost, problem, systemErrorCode, toProblem } from "../../contract/errors.ts";
import type { Problem, RunResult } from "../../contract/result.ts";
import { showPath } from "../../platform/file-names.ts";
import type { Deadline } from "../deadline.ts";
import { createPace, type Pace } from "../files/pace.ts";
import { type Change, Snapshot } from "../files/snapshot.ts";
import { createTextSearch } from "../files/text-search.ts";

export interface CheckedExpectations {
  expectations: RunResult["expectations"];
  /** Why one is not met, or could not be checked. */
  failure: Problem | undefined;
}

interface Expectation {
  pattern: string;
  text: string;
  before: Snapshot;
}

/** For each way to fall short, the first path that did. */
interface Misses {
  withoutText?: string;
  closed?: string;
  unchanged?: string;
  notAFile?: string;
  skipped?: string;
  hostFailure?: Problem;
}

function explainMisses({ pattern, text }: Expectation, misses: Misses): Problem {
  const { withoutText, closed, unchanged, notAFile, skipped, hostFailure } = misses;
  const fail = (why: string, action?: string): Problem => {
    const note = skipped ? ` ${skipped} could not be searched.` : "";
    const reason = `No file that this run created or changed matches ${pattern}${why}.${note}`;
    return problem("EXPECTATION_FAILED", { reason, action });
  };
  if (hostFailure) return hostFailure;
  if (closed) return fail(`: ${closed} was written, but cannot be read`, "Make it readable.");
  if (withoutText) {
    const why = `: ${withoutText} was written, but does not contain ${JSON.stringify(text)}`;
    return fail(why, "Read that file for what the agent found, and check the text after `::`.");
  }
  if (unchanged) {
    const action = "A file from before does not count. Have the task write it, or remove it first.";
    return fail(`: ${unchanged} is there, but unchanged`, action);
  }
  if (!notAFile) return fail("");
  return fail(`: ${notAFile} is not a regular file`, "Name a file, or DIR/** for any below DIR.");
}

/** Undefined if it is met. */
async function findMiss(
  expectation: Expectation,
  cwd: string,
  pace: Pace,
): Promise<Problem | undefined> {
  const { text, before } = expectation;
  const contains = createTextSearch(text, pace);
  const misses: Misses = {};
  const noteFault = (way: "closed" | "skipped", path: string, code: string): void => {
    const what = `${showPath(path) || "The workspace"} (${code})`;
    misses[way] ??= what;
    misses.hostFailure ??= blameHost(code, `--expect could not read ${what}.`);
  };
  const meets = async (change: Change): Promise<boolean> => {
    const { kind, path } = change;
    if (kind === "unreadable") noteFault("skipped", path, change.code);
    if (kind === "unchanged") misses.unchanged ??= showPath(path);
    if (kind === "not-a-file") misses.notAFile ??= showPath(path);
    if (kind !== "created" && kind !== "modified") return false;
    try {
      if (text === "" || (await contains(`${cwd}/${path}`))) return true;
      misses.withoutText ??= showPath(path);
    } catch (error) {
      const code = systemErrorCode(error);
      if (!code) throw error;
      noteFault("closed", path, code);
    }
    return false;
  };
  for await (const change of before.compare(pace)) if (await meets(change)) return undefined;
  // Under a wildcard, a directory that happens to match explains nothing.
  if (/[*?]/.test(expectation.pattern)) misses.notAFile = undefined;
  return explainMisses(expectation, misses);
}

/** One that could not be checked comes first, since the others do not tell the whole story. */
function joinFailures(failures: readonly Problem[]): Problem | undefined {
  const unchecked = failures.find(({ code }) => code !== "EXPECTATION_FAILED");
  if (unchecked || !failures[0]) return unchecked;
  const reason = failures.map(({ details }) => details?.reason).join(" ");
  return problem("EXPECTATION_FAILED", { reason, action: failures[0].action });
}

const SEARCH = {
  what: "The search for the files of --expect",
  action: "Give --expect a pattern that covers fewer or smaller files, or raise --timeout.",
};

/** Notes what is there now, and returns the check to make after any turn. */
export async function watchExpectations(
  patterns: readonly string[],
  cwd: string,
  deadline: Deadline,
): Promise<() => Promise<CheckedExpectations>> {
  const watched: Expectation[] = [];
  for (const pattern of patterns) {
    const [files = "", ...rest] = pattern.split("::");
    const glob = isAbsolute(files) ? relative(cwd, files) : files;
    const before = await deadline.limit(SEARCH, (stop) =>
      Snapshot.take(cwd, glob, createPace(stop)),
    );
    watched.push({ pattern, text: rest.join("::"), before });
  }
  return async () => {
    const misses = await deadline.limit(SEARCH, (stop) =>
      Promise.all(watched.map((one) => findMiss(one, cwd, createPace(stop)).catch(toProblem))),
    );
    return {
      expectations: patterns.map((pattern, index) => ({ pattern, met: !misses[index] })),
      failure: joinFailures(misses.flatMap((miss) => miss ?? [])),
    };
  };
}
