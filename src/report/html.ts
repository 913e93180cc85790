// A run as one page: the verdict, why, and then what happened. A matrix's page embeds that view.
// A `body` is HTML. Every other string is text, which is cut to size and escaped here.
import { escapeMarkup } from "../output/text.ts";
import { renderDiff } from "./diff-html.ts";
import type { LoggedRun, LogResult } from "./read-log.ts";
import { BASE_STYLE, STYLE } from "./style.ts";
import { excerptText } from "./timeline.ts";
import { renderTimeline } from "./timeline-html.ts";
import * as say from "./wording.ts";

const MAX_LISTED = 100;
const MAX_TEXT_CHARACTERS = 20_000;
const MAX_ANSWER_CHARACTERS = 100_000;

export const PAGE_END = "</body></html>\n";

/** Begins a page that can make no request and run no other script, even if some text went unescaped. */
export function renderPageStart(title: string, style: string, script?: string): string {
  const scripts = script ? `; script-src 'sha256-${Bun.SHA256.hash(script, "base64")}'` : "";
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'${scripts}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeMarkup(title)}</title>
<style>${BASE_STYLE}${style}</style></head><body>\n`;
}

function renderText(text: string, mostCharacters = MAX_TEXT_CHARACTERS): string {
  return escapeMarkup(excerptText(text, mostCharacters));
}

export function renderNote(text: string): string {
  return text && `<p class="quiet">${renderText(text)}</p>`;
}

/** What a command printed. */
export function renderOutput(text: string | undefined): string {
  return text ? `<pre class="output">${renderText(text)}</pre>` : "";
}

function renderList(items: readonly say.Item[]): string {
  const rows = items.slice(0, MAX_LISTED).map(({ label, text, bad }) => {
    const content = `<b>${renderText(label)}</b><code>${renderText(text)}</code>`;
    return `<li${bad ? ' class="fail"' : ""}>${content}</li>`;
  });
  const list = rows.length === 0 ? "" : `<ul class="items">${rows.join("")}</ul>`;
  const rest = items.length - rows.length;
  return list + (rest > 0 ? renderNote(`and ${rest} more`) : "");
}

export function renderErrorBox(heading: string, reason: string, action = ""): string {
  const cause = `<b>${renderText(heading)}</b><p>${renderText(reason)}</p>`;
  return `<div class="error">${cause}${renderNote(action)}</div>`;
}

/** What ran, and its figures. `why` is HTML, and goes between them. */
export function renderFacts(run: LoggedRun, why = ""): string {
  const started = `${run.startedAt.toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const figures = say
    .listFigures(run)
    .map(([value, unit]) => `<li><b>${value}</b> <small>${unit}</small></li>`);
  return [
    `<p><code>${escapeMarkup(run.command ?? "prose")}</code></p>`,
    renderNote([started, run.harness, run.result.model].filter(Boolean).join(" · ")),
    why,
    figures.length > 0 ? `<ul class="figures">${figures.join("")}</ul>` : "",
    renderNote(say.describeDamage(run)),
  ].join("");
}

function renderChanges({ changes }: LogResult): string {
  if (!changes) return "";
  const lists = say.CHANGE_KINDS.map((kind) =>
    renderList(changes[kind].map((text) => ({ label: kind, text }))),
  );
  return renderNote(say.countChanges(changes)) + lists.join("");
}

/**
 * What a run did, on its own page or in a matrix's. `frame` gives a part its heading, or omits an empty one.
 * The answer, the diff and the timeline each keep to about `mostCharacters`.
 */
export function renderRunView(
  { result, lastMessage, diff, timeline }: LoggedRun,
  frame: (heading: string, body: string, id: string) => string,
  mostCharacters?: number,
): string {
  const gates = renderList(say.listGates(result)) + renderOutput(say.findFailedOutput(result));
  const { label, text } = say.chooseAnswer(result, lastMessage);
  const answer = renderText(text, Math.min(mostCharacters ?? Infinity, MAX_ANSWER_CHARACTERS));
  const changes = diff ? renderDiff(diff, mostCharacters) : renderChanges(result);
  return [
    frame("Checks", gates, "checks"),
    frame("Denials", renderList(say.listDenials(result)), "denials"),
    frame("Warnings", renderList(say.listWarnings(result)), "warnings"),
    frame(label, answer && `<pre>${answer}</pre>`, "answer"),
    frame("Changed files", changes, "changes"),
    frame("Timeline", renderTimeline(timeline, mostCharacters), "timeline"),
  ].join("");
}

function renderOrigin({ cwd, result, invocationId }: LoggedRun, logName: string): string {
  const { session } = result;
  const age = session?.continued ? "continued" : "new";
  const origin = [
    { label: "Directory", text: cwd ?? "" },
    { label: "Session", text: session ? `${session.directory} (${age})` : "" },
    { label: "Log", text: logName },
    { label: "Run", text: invocationId },
  ];
  return renderList(origin.filter(({ text }) => text));
}

export function renderHtmlReport(run: LoggedRun, logName: string): string {
  const { headline, tone } = say.VERDICTS[run.verdict];
  const why = say.explainVerdict(run);
  const facts = renderFacts(run, why && renderErrorBox(why.heading, why.reason, why.action));
  const links: string[] = [];
  const view = renderRunView(run, (heading, body, id) => {
    if (body && id !== "timeline") links.push(`<a href="#${id}">${heading}</a>`);
    return body && `<section id="${id}"><h2>${heading}</h2>${body}</section>\n`;
  });
  return [
    renderPageStart(`${headline}: ${run.command ?? logName}`, STYLE),
    `<header class="${tone}"><h1>${headline}</h1>${facts}</header>\n`,
    // On a phone the timeline comes first, and these links lead past it.
    `<nav>${links.join("")}</nav><main>${view}</main>`,
    `<footer>${renderOrigin(run, logName)}</footer>${PAGE_END}`,
  ].join("");
}
