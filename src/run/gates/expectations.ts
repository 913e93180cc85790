// Checks the files of `--expect`. This finds what no stream shows, such as a blocked write.
import { isAbsolute, relative } from "node:path";
import { blameHost, problem, systemErrorCode, toProblem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { showPath } from "../../platform/file-names.ts";
import type { Deadline } from "../deadline.ts";
import { createPace, type Pace } from "../files/pace.ts";
import { type Change, Snapshot } from "../files/snapshot.ts";
import { createTextSearch } from "../files/text-search.ts";
import type { Tree } from "../files/walk.ts";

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

const SEARCH = {
  what: "The search for the files of --expect",
  action: "Give --expect a pattern that covers fewer or smaller files, or raise --timeout.",
};

export class Expectations {
  /** By pattern, the files from before the agent began. */
  readonly #before = new Map<string, Snapshot>();

  constructor(
    private readonly patterns: readonly string[],
    private readonly workspace: Tree,
    private readonly deadline: Deadline,
  ) {}

  /** From now on, only a change to the files that are there can meet these patterns. */
  async noteFiles(patterns = this.patterns): Promise<void> {
    for (const pattern of patterns) {
      const [files = ""] = pattern.split("::");
      const glob = isAbsolute(files) ? relative(this.workspace.root, files) : files;
      const take = (stop: AbortSignal): Promise<Snapshot> =>
        Snapshot.take(this.workspace, glob, createPace(stop));
      this.#before.set(pattern, await this.deadline.limit(SEARCH, take));
    }
  }

  /** `failure` says why the pattern is not met, or could not be checked. */
  check(): Promise<{ pattern: string; failure: Problem | undefined }[]> {
    return this.deadline.limit(SEARCH, (stop) =>
      Promise.all(
        [...this.#before].map(async ([pattern, before]) => {
          const expectation = { pattern, text: pattern.split("::").slice(1).join("::"), before };
          const miss = findMiss(expectation, this.workspace.root, createPace(stop));
          return { pattern, failure: await miss.catch(toProblem) };
        }),
      ),
    );
  }
}
