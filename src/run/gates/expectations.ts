// Checks the files that the run wrote against `--expect` and `--reject`. It also tells whether the agent
// has changed any file, without which a verification that passes proves nothing of the agent.
import { closeSync, constants, existsSync, openSync, readSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { blameHost, problem, systemErrorCode, toProblem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { general } from "../../contract/settings.ts";
import { encodePath, showPath } from "../../platform/file-names.ts";
import { isWithin, listAncestors } from "../../platform/paths.ts";
import { listPipelineFiles } from "../../process/process-table.ts";
import { type Change, Snapshot } from "../../workspace/snapshot.ts";
import { createPace, type Pace } from "../../workspace/walk.ts";
import type { Run } from "../run.ts";

const READ_BYTES = 256 * 1024;
const NAME_A_FILE = "Name a file, or DIR/** for any below DIR.";
/** Merely running the tests writes to these paths. Other tools label their caches with a CACHEDIR.TAG. */
const CACHE = /\/(__pycache__|node_modules|\.coverage)$/;
const SEARCH = {
  what: "The search for the files of --expect and --reject",
  action: "Give a pattern that covers fewer or smaller files, or raise --timeout.",
};
const SEARCH_FOR_WORK = {
  what: "The search for changed files",
  action: "Raise --timeout, or work in a smaller directory.",
  graceMs: 5000,
};

/** Looks for one text in any number of files, with one buffer. */
export function createTextSearch(text: string, pace: Pace): (path: string) => Promise<boolean> {
  const wanted = Buffer.from(text);
  const buffer = Buffer.allocUnsafe(wanted.length + READ_BYTES);
  return async (path) => {
    // Something outside the run may have put a FIFO in the file's place.
    const descriptor = openSync(encodePath(path), constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      for (let carried = 0; ; await pace()) {
        const end = carried + readSync(descriptor, buffer, carried, READ_BYTES, null);
        if (end === carried) return false;
        if (buffer.subarray(0, end).includes(wanted)) return true;
        carried = buffer.copy(buffer, 0, Math.max(0, end - wanted.length), end);
      }
    } finally {
      closeSync(descriptor);
    }
  };
}

/** One `--expect`, or one `--reject`, which no file may meet. */
type Rule = { pattern: string; rejects: boolean };

interface Search {
  pattern: string;
  /** What follows the `::` of the pattern. */
  text: string;
  changes: AsyncIterable<Change>;
  /** Whether a file of the workspace holds the text, or else why it cannot be read. */
  holdsText(path: string): Promise<boolean | { code: string }>;
}

/** Undefined if the expectation is met. */
async function findMiss(search: Search): Promise<Problem | undefined> {
  const { pattern, text, changes, holdsText } = search;
  // For each way to fall short, the first path that did.
  const misses: Partial<Record<Change["kind"] | "withoutText" | "closed", string>> = {};
  let hostFailure: Problem | undefined;
  const noteFault = (way: "closed" | "unreadable", path: string, code: string): void => {
    const what = `${showPath(path) || "The workspace"} (${code})`;
    misses[way] ??= what;
    hostFailure ??= blameHost(code, `--expect could not read ${what}.`);
  };
  for await (const change of changes) {
    const { kind, path } = change;
    if (kind === "created" || kind === "modified") {
      const found = text === "" || (await holdsText(path));
      if (found === true) return undefined;
      if (found) noteFault("closed", path, found.code);
      else misses.withoutText ??= showPath(path);
    } else if (kind === "unreadable") noteFault(kind, path, change.code);
    else misses[kind] ??= showPath(path);
  }
  if (hostFailure) return hostFailure;

  const { withoutText, closed, unchanged, "not-a-file": notAFile, unreadable } = misses;
  const fail = (why: string, action?: string): Problem => {
    const note = unreadable ? ` ${unreadable} could not be searched.` : "";
    const reason = `No file that this run created or changed matches ${pattern}${why}.${note}`;
    return problem("EXPECTATION_FAILED", { reason, action });
  };
  if (closed) return fail(`: ${closed} was written, but cannot be read`, "Make it readable.");
  if (withoutText) {
    const why = `: ${withoutText} was written, but does not contain ${JSON.stringify(text)}`;
    return fail(why, "Read that file for what the agent found, and check the text after `::`.");
  }
  if (unchanged) {
    const action = "A file from before does not count. Have the task write it, or remove it first.";
    return fail(`: ${unchanged} is there, but unchanged`, action);
  }
  // Under a wildcard, a directory that happens to match explains nothing.
  if (!notAFile || /[*?]/.test(pattern)) return fail("");
  return fail(`: ${notAFile} is not a regular file`, NAME_A_FILE);
}

/** Undefined if no file that the run wrote holds the text. One that cannot be read may hold it. */
async function findRejected(search: Search): Promise<Problem | undefined> {
  const { pattern, text, changes, holdsText } = search;
  for await (const change of changes) {
    const { kind, path } = change;
    const fail = (what: string, action: string): Problem => {
      const reason = `${showPath(path) || "The workspace"} ${what}, against --reject ${pattern}.`;
      return problem("EXPECTATION_FAILED", { reason, action });
    };
    const failToRead = (code: string): Problem =>
      blameHost(code, `--reject could not read ${showPath(path)}.`) ??
      fail(`cannot be searched (${code})`, "Make it readable.");
    if (kind === "not-a-file" && !/[*?].*::/.test(pattern))
      return fail("is not a regular file", NAME_A_FILE);
    if (kind === "unreadable" && change.isNew) return failToRead(change.code);
    const found = (kind === "created" || kind === "modified") && (await holdsText(path));
    if (found === false) continue;
    if (found !== true) return failToRead(found.code);
    const action = "Read that file for what went wrong.";
    return fail(`was written, and contains ${JSON.stringify(text)}`, action);
  }
  return undefined;
}

/** Why a file cannot be read. Any other error, such as an interrupt, is thrown on. */
function toReadFault(error: unknown): { code: string } {
  const code = systemErrorCode(error);
  if (!code) throw error;
  return { code };
}

function liesInTaggedCache(path: string, root: string): boolean {
  return listAncestors(dirname(path)).some(
    (at) => at !== root && isWithin(root, at) && existsSync(join(at, "CACHEDIR.TAG")),
  );
}

export class Expectations {
  /** For each rule, the files from before the agent began. */
  readonly #before = new Map<Rule, Snapshot>();
  /** All files from before the last turn, as long as a verification may rest on a change to them. */
  #beforeTurn: Snapshot | undefined;
  #hasChanged = false;

  constructor(private readonly run: Run) {}

  /** Call it before the first turn: from now on, only a change to the files that are there counts. */
  async noteFiles(): Promise<void> {
    const { settings, isChecked } = this.run.context.request;
    for (const row of [general.expect, general.reject])
      for (const pattern of settings.get(row))
        await this.#noteFilesOf({ pattern, rejects: row === general.reject });
    const restsOnVerification =
      settings.get(general.verify).length > 0 && settings.get(general.expect).length === 0;
    if (restsOnVerification && !isChecked && !settings.get(general.strict)) await this.#noteAll();
  }

  /** A file that a verification wrote must not meet an expectation in the agent's place, nor pass for its work. */
  async passOverVerification(): Promise<void> {
    const { expectations } = this.run.recorder.state.gates;
    const unmet = expectations.filter(({ met, rejects }) => !met && !rejects);
    for (const rule of this.#before.keys())
      if (!rule.rejects && unmet.some(({ pattern }) => pattern === rule.pattern))
        await this.#noteFilesOf(rule);
    if (this.#beforeTurn && !this.#hasChanged) await this.#noteAll();
  }

  /** A rule's `failure` says why it is not met, or could not be checked. */
  check(): Promise<(Rule & { failure: Problem | undefined })[]> {
    const { workspace, deadline } = this.run;
    return deadline.limit(SEARCH, (stop) =>
      Promise.all(
        [...this.#before].map(async ([{ pattern, rejects }, before]) => {
          const text = pattern.split("::").slice(1).join("::");
          const pace = createPace(stop);
          const contains = createTextSearch(text, pace);
          const holdsText: Search["holdsText"] = (path) =>
            contains(`${workspace.root}/${path}`).catch(toReadFault);
          const find = rejects ? findRejected : findMiss;
          const found = find({ pattern, text, changes: before.compare(pace), holdsText });
          return { pattern, rejects, failure: await found.catch(toProblem) };
        }),
      ),
    );
  }

  /** Whether the agent changed a file in any of its turns so far. Undefined if that does not matter. */
  async hasChangedFile(): Promise<boolean | undefined> {
    const [{ deadline, workspace }, before] = [this.run, this.#beforeTurn];
    if (!before) return undefined;
    this.#hasChanged ||= await deadline.limit(SEARCH_FOR_WORK, async (stop) => {
      const others = listPipelineFiles();
      for await (const { kind, path } of before.compare(createPace(stop))) {
        if (kind !== "created" && kind !== "modified" && kind !== "deleted") continue;
        const file = join(workspace.root, path);
        if (!others.includes(file) && !liesInTaggedCache(file, workspace.root)) return true;
      }
      return false;
    });
    return this.#hasChanged;
  }

  async #noteFilesOf(rule: Rule): Promise<void> {
    const { workspace, deadline } = this.run;
    const [files = ""] = rule.pattern.split("::");
    const glob = isAbsolute(files) ? relative(workspace.root, files) : files;
    const before = deadline.limit(SEARCH, (stop) =>
      Snapshot.take(workspace, glob, createPace(stop)),
    );
    this.#before.set(rule, await before);
  }

  async #noteAll(): Promise<void> {
    const { workspace, deadline } = this.run;
    // Even `git status` rewrites files in there.
    const skips = (path: string): boolean =>
      path.endsWith("/.git") || CACHE.test(path) || Boolean(workspace.skips?.(path));
    const tree = { ...workspace, skips, hasLinks: true };
    this.#beforeTurn = await deadline.limit(SEARCH_FOR_WORK, (stop) =>
      Snapshot.take(tree, "**", createPace(stop)),
    );
  }
}
