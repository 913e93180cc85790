// One attempt, as report.html shows it when its square is open.

import { escapeMarkup, formatSeconds, pluralize } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import type { StoredOutcome } from "../formats.ts";
import { toAttemptPath } from "../names.ts";
import { describeSpending } from "./wording.ts";

const MAX_TEXT_CHARACTERS = 20_000;
const MAX_LISTED = 100;

function renderPart(heading: string, body: string): string {
  return body && `<h4>${heading}</h4>${body}`;
}

function renderBlock(text: string | undefined): string {
  return text ? `<pre>${escapeMarkup(clip(text, MAX_TEXT_CHARACTERS))}</pre>` : "";
}

function renderList(items: readonly { label: string; text: string; bad?: boolean }[]): string {
  const rows = items.slice(0, MAX_LISTED).map(({ label, text, bad }) => {
    const content = `<b>${escapeMarkup(label)}</b><code>${escapeMarkup(text)}</code>`;
    return `<li${bad ? ' class="fail"' : ""}>${content}</li>`;
  });
  return rows.length === 0 ? "" : `<ul>${rows.join("")}</ul>`;
}

function renderError({ failureCode, failureReason, result }: StoredOutcome): string {
  if (!failureCode) return "";
  const reason = escapeMarkup(clip(failureReason ?? "", MAX_TEXT_CHARACTERS));
  const action = result?.error ? `<p class="quiet">${escapeMarkup(result.error.action)}</p>` : "";
  return `<div class="error"><b>${escapeMarkup(failureCode)}</b><p>${reason}</p>${action}</div>`;
}

function renderToolCalls({ toolCalls, result }: StoredOutcome): string {
  const calls = toolCalls.map(({ tool, summary, failed }) => ({
    label: failed ? `${tool} (failed)` : tool,
    text: summary,
    bad: failed,
  }));
  const unlisted = (result?.tools.calls ?? 0) - calls.length;
  return renderList(calls) + (unlisted > 0 ? `<p class="quiet">and ${unlisted} more</p>` : "");
}

export function renderAttempt(outcome: StoredOutcome, open: boolean): string {
  const { attempt, passed, result, retries, spent, check } = outcome;
  const facts = [
    ...(result ? [formatSeconds(result.timing.durationMs)] : []),
    ...describeSpending(spent),
    ...(retries > 0 ? [`retried ${pluralize(retries, "time")}`] : []),
  ];
  const denials = (result?.denials ?? []).map(({ tool, message }) => ({
    label: tool,
    text: message,
    bad: true,
  }));
  const expectations = (result?.expectations ?? []).map(({ pattern, met }) => ({
    label: met ? "met" : "not met",
    text: pattern,
    bad: !met,
  }));
  const warnings = (result?.warnings ?? []).map(({ code, message }) => ({
    label: code,
    text: message,
  }));
  return [
    `<details class="attempt ${passed ? "pass" : "fail"}"${open ? " open" : ""}><summary>`,
    `<b>Attempt ${attempt}</b><span class="badge">${passed ? "passed" : "failed"}</span>`,
    `<span class="quiet">${facts.join(" · ")}</span></summary>`,
    renderError(outcome),
    renderPart("Answer", renderBlock(result?.output.text)),
    renderPart("Tool calls", renderToolCalls(outcome)),
    renderPart("Denials", renderList(denials)),
    renderPart("Expected files", renderList(expectations)),
    renderPart("Check output", renderBlock(check?.output)),
    renderPart("Warnings", renderList(warnings)),
    `<p class="quiet files">Workspace and events: <code>${toAttemptPath(outcome)}</code></p>`,
    "</details>\n",
  ].join("");
}
