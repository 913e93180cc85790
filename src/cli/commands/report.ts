// `cli report`: turns one run's record, or a log, into a page, a job summary or a trajectory.

import { existsSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { guardWrite, interrupted, invocationError, unlessThrown } from "../../contract/errors.ts";
import type { LogReport } from "../../contract/reports.ts";
import { RECORD_FILES, shortenId } from "../../history/record.ts";
import { findRecord, readDiff } from "../../history/records.ts";
import { printJson } from "../../output/print.ts";
import { stdout } from "../../output/sink.ts";
import { toInputError } from "../../platform/bounded-input.ts";
import { unlessAborted } from "../../platform/clock.ts";
import { Trajectory } from "../../report/atif.ts";
import { readPatch } from "../../report/diff-html.ts";
import { renderHtmlReport } from "../../report/html.ts";
import { renderMarkdownReport } from "../../report/markdown.ts";
import { type LoggedRun, NAME_A_LOG, readLog } from "../../report/read-log.ts";
import { VERDICTS } from "../../report/wording.ts";
import { type Call, type Command, option, pathOption, positional } from "../command.ts";
import { chooseRun } from "../named-run.ts";
import { refuseLinkedOutputs } from "../output-paths.ts";

const RUN_ID = /^(prose\/)?[\da-f-]+$/i;

const FORMATS = ["html", "markdown", "atif"] as const;

function chooseFormat(call: Call): LogReport["format"] {
  const format = FORMATS.find((name) => name === call.optional("format"));
  if (!call.has("markdown")) return format ?? "html";
  if (format && format !== "markdown")
    throw call.reject(`--markdown contradicts --format ${format}.`);
  return "markdown";
}

/** The directory of an attempt stands for its events. */
function locateLog(call: Call): string {
  const named = call.optional("run");
  if (named === undefined || (!existsSync(named) && RUN_ID.test(named)))
    return join(chooseRun(call).directory, RECORD_FILES.events);
  const inside = join(named, RECORD_FILES.events);
  return named && existsSync(inside) ? inside : named;
}

/** The changes are in the run's record, or beside the events of an attempt. */
async function findDiff(run: LoggedRun, log: string, call: Call): Promise<LoggedRun["diff"]> {
  const record = findRecord(call.context.env, run.invocationId);
  const text = record && readDiff(record);
  if (text) return { text, source: `prose cli diff ${shortenId(run.invocationId)}` };
  return basename(log) === RECORD_FILES.events ? await readPatch(dirname(log)) : undefined;
}

async function loadRun(log: string, stop: AbortSignal, atif?: Trajectory): Promise<LoggedRun> {
  try {
    const run = await unlessAborted(stop, readLog(log, atif?.add.bind(atif)));
    if (!run) throw interrupted(stop);
    return run;
  } catch (error) {
    const { message, fix = NAME_A_LOG } = toInputError(error);
    throw invocationError(`${log || "FILE"} ${message}.`, fix);
  }
}

/** By device and inode, so that no link or other spelling of a path gets past. */
function isSameFile(a: string, b: string): boolean {
  const [one, other] = [a, b].map((path) => unlessThrown(() => statSync(path, { bigint: true })));
  return one !== undefined && one.dev === other?.dev && one.ino === other.ino;
}

/** Writes in place, since `out` may be a device or the user's link, which a rename would replace. */
function saveReport(out: string, text: string, log: string): void {
  const other = "Name another file, such as report.html.";
  if (isSameFile(out, log)) throw invocationError(`--out ${out} is the log itself.`, other);
  const action = "Name a file in a directory that exists and is writable.";
  guardWrite(out || "--out", () => writeFileSync(out, text), "INVOCATION_INVALID", { action });
}

async function reportLog(call: Call): Promise<number> {
  const { context } = call;
  const [format, log, out] = [chooseFormat(call), locateLog(call), call.optional("out")];
  const trajectory = format === "atif" ? new Trajectory() : undefined;
  const run = await loadRun(log, context.interrupts.stop, trajectory);
  if (format === "html") run.diff = await findDiff(run, log, call);
  const render = format === "html" ? renderHtmlReport : renderMarkdownReport;
  const text = trajectory?.render(run) ?? render(run, basename(log));
  const summary: LogReport = {
    schema: "openprose.log-report/1",
    invocationId: run.invocationId,
    verdict: run.verdict,
    runnerExitCode: run.exitCode ?? null,
    format,
  };
  if (out !== undefined) {
    refuseLinkedOutputs([out], context.env, run.cwd ? [run.cwd] : []);
    saveReport(out, text, log);
    const verdict = VERDICTS[run.verdict].headline.toLowerCase();
    context.print({ ...summary, path: resolve(out) }, [`Wrote ${out}. The run ${verdict}.`]);
  } else if (call.asksForJson) printJson({ ...summary, text });
  else stdout.write(text);
  return 0;
}

export const report: Command = {
  meta: { description: "Turn a run into one HTML page, a Markdown summary or a trajectory" },
  runnerOptions: ["cwd"],
  args: {
    run: positional(
      "An id from `cli history`, a log, the saved lines of --output jsonl, or the directory of a matrix's attempt (default: the last run in this workspace)",
      { path: "file", required: false },
    ),
    out: pathOption("file", "Where to write the report (default: standard output)"),
    format: {
      ...option("FORMAT", "html (default), markdown for a job summary, or atif for Harbor"),
      options: [...FORMATS],
    },
    markdown: { type: "boolean", description: "The same as --format markdown" },
  },
  examples: [
    "prose cli report --out last.html",
    'prose cli report logs/FILE --markdown >> "$GITHUB_STEP_SUMMARY"',
    "prose cli report results/attempts/CASE/CELL/1 --format atif --out trajectory.json",
  ],
  run: reportLog,
};
