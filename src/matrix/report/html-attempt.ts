// One attempt, as report.html shows it when its square is open.

import {
  renderBlock,
  renderErrorBox,
  renderList,
  renderPart,
  toDenialItem,
  toExpectationItem,
  toWarningItem,
} from "../../output/page/html.ts";
import { describeSpending } from "../../output/page/wording.ts";
import { formatSeconds, pluralize } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import type { StoredOutcome } from "../formats.ts";
import { toAttemptPath } from "../names.ts";

const MAX_TEXT_CHARACTERS = 20_000;

function clipText(text: string | null | undefined): string {
  return clip(text ?? "", MAX_TEXT_CHARACTERS);
}

function renderError({ failureCode, failureReason, result }: StoredOutcome): string {
  if (!failureCode) return "";
  return renderErrorBox(failureCode, clipText(failureReason), result?.error?.action);
}

function renderToolCalls({ toolCalls, result }: StoredOutcome): string {
  const calls = toolCalls.map(({ tool, summary, failed }) => ({
    label: failed ? `${tool} (failed)` : tool,
    text: summary,
    bad: failed,
  }));
  return renderList(calls, result?.tools.calls);
}

export function renderAttempt(outcome: StoredOutcome, open: boolean): string {
  const { attempt, passed, result, retries, spent, check } = outcome;
  const facts = [
    ...(result ? [formatSeconds(result.timing.durationMs)] : []),
    ...describeSpending(spent),
    ...(retries > 0 ? [`retried ${pluralize(retries, "time")}`] : []),
  ];
  const { denials = [], expectations = [], warnings = [] } = result ?? {};
  return [
    `<details class="attempt ${passed ? "pass" : "fail"}"${open ? " open" : ""}><summary>`,
    `<b>Attempt ${attempt}</b><span class="badge">${passed ? "passed" : "failed"}</span>`,
    `<span class="quiet">${facts.join(" · ")}</span></summary>`,
    renderError(outcome),
    renderPart("Answer", renderBlock(clipText(result?.output.text))),
    renderPart("Tool calls", renderToolCalls(outcome)),
    renderPart("Denials", renderList(denials.map(toDenialItem))),
    renderPart("Expected files", renderList(expectations.map(toExpectationItem))),
    renderPart("Check output", renderBlock(clipText(check?.output))),
    renderPart("Warnings", renderList(warnings.map(toWarningItem))),
    `<p class="quiet files">Workspace and events: <code>${toAttemptPath(outcome)}</code></p>`,
    "</details>\n",
  ].join("");
}
