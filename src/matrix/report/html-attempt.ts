// One attempt in report.html: its grade, and then the view that a run's own page has.
import { join } from "node:path";
import { escapeMarkup, formatSeconds, pluralize } from "../../output/text.ts";
import { readPatch } from "../../report/diff-html.ts";
import {
  renderErrorBox,
  renderFacts,
  renderNote,
  renderOutput,
  renderRunView,
} from "../../report/html.ts";
import { LoggedRun, readLog } from "../../report/read-log.ts";
import { describeSpending } from "../../report/wording.ts";
import { EVENTS } from "../directory.ts";
import type { StoredOutcome } from "../formats.ts";
import { toAttemptPath } from "../names.ts";
import { findPath, locateAttempt, type OutcomeSummary, readOutcome } from "./collect.ts";
import type { Grid } from "./grid.ts";

/** The events of more attempts would take too long to read. */
const MAX_READ_ATTEMPTS = 5000;
/** The attempts share this much for their messages and output, and as much for their diffs. */
const MAX_SHARED_CHARACTERS = 32_000_000;
const MAX_ATTEMPT_CHARACTERS = 4_000_000;
/** Once the attempts take this much of the page, no more events are read. */
const MAX_PAGE_CHARACTERS = 64_000_000;
/** Past this much HTML, attempts are compressed, and the page's script unpacks one when it is opened. */
const MAX_PLAIN_CHARACTERS = 500_000;

const TONES = { passed: "pass", failed: "fail", error: "open" };

export type AttemptRenderer = (summary: OutcomeSummary, isOpen: boolean) => Promise<string>;

/** A part of an attempt under its heading, or nothing if the body is empty. */
function renderPart(heading: string, body: string): string {
  return body && `<h4>${heading}</h4>${body}`;
}

/** As much of a run as its outcome tells, for when a shard sent no events. */
function recallRun({ result, toolCalls }: StoredOutcome): LoggedRun {
  const run = new LoggedRun("", new Date(0));
  run.result = result ?? {};
  for (const call of toolCalls) {
    run.timeline.add({ kind: "tool.started", toolCallId: "", ...call }, 0);
    run.timeline.add({ kind: "tool.completed", toolCallId: "", ...call }, 0);
  }
  return run;
}

async function readRun(summary: OutcomeSummary): Promise<LoggedRun | undefined> {
  const directory = locateAttempt(summary);
  const run = await readLog(join(directory, EVENTS)).catch(() => undefined);
  if (run && summary.hasPatch) run.diff = await readPatch(directory);
  return run;
}

function renderHeading(outcome: StoredOutcome, { isUncounted }: OutcomeSummary): string {
  const { attempt, status, score, passed, result, retries, spent, rerun } = outcome;
  const facts = [
    ...(score !== null && score !== Number(passed) ? [`score ${Number(score.toFixed(3))}`] : []),
    ...(result ? [formatSeconds(result.timing.durationMs)] : []),
    ...describeSpending({ ...spent, uncounted: Number(isUncounted) }),
    ...(retries > 0 ? [`retried ${pluralize(retries, "time")}`] : []),
    ...(rerun ? ["run again after a failure"] : []),
  ];
  return `<summary><b>Attempt ${attempt}</b><span class="badge">${status}</span><span class="quiet">${facts.join(" · ")}</span></summary>`;
}

function renderBody(outcome: StoredOutcome, run: LoggedRun | undefined, share: number): string {
  const { result, check, failureCode, failureReason, noPatch } = outcome;
  return [
    failureCode ? renderErrorBox(failureCode, failureReason ?? "", result?.error?.action) : "",
    renderPart("Check output", renderOutput(check?.output)),
    renderPart("Run", run ? renderFacts(run) : ""),
    renderPart("No patch", renderNote(noPatch ?? "")),
    renderRunView(run ?? recallRun(outcome), renderPart, share),
  ].join("");
}

/** In a huge matrix only some attempts have their events read: those that did not pass. */
export function createAttemptRenderer({ failures, errors, columns, out }: Grid): AttemptRenderer {
  const all = columns.flatMap(({ pairs }) => pairs.flatMap(({ summaries }) => summaries));
  const wanted = all.length <= MAX_READ_ATTEMPTS ? all : [...failures, ...errors];
  const read = new Set(wanted.slice(0, MAX_READ_ATTEMPTS));
  const share = Math.min(MAX_ATTEMPT_CHARACTERS, Math.floor(MAX_SHARED_CHARACTERS / read.size));
  let used = 0;
  return async (summary, isOpen) => {
    const outcome = readOutcome(summary);
    const run =
      used < MAX_PAGE_CHARACTERS && read.has(summary) ? await readRun(summary) : undefined;
    const [address, path] = [toAttemptPath(summary), findPath(summary, out)];
    const files = path ? ` · Its files are in <code>${escapeMarkup(path)}</code>` : "";
    const body = `<p class="quiet files"><a href="#${address}">Link</a>${files}</p>${renderBody(outcome, run, share)}`;
    const content =
      used + body.length < MAX_PLAIN_CHARACTERS
        ? `>${body}`
        : ` data-packed="${Bun.gzipSync(body).toBase64()}">Scripts must be on to show this.`;
    used += content.length;
    // A browser opens the <details> around the target of an address, even without a script.
    return `<details class="attempt ${TONES[outcome.status]}"${isOpen ? " open" : ""}>${renderHeading(outcome, summary)}<div id="${address}"${content}</div></details>\n`;
  };
}
