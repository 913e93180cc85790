// A run as a short job summary, and the parts that a matrix's summary shares.
// Every text from the log is quoted as code, where links and mentions are inert.
import { escapeControls, toOneLine } from "../output/text.ts";
import { clip } from "../platform/clip.ts";
import type { LoggedRun, LogResult } from "./read-log.ts";
import { excerptText } from "./timeline.ts";
import * as say from "./wording.ts";

const MAX_SPAN_CHARACTERS = 500;
const MAX_LISTED = 10;
const MAX_BLOCK_CHARACTERS = 2000;

const SIGNS = { succeeded: "✅", failed: "❌", unfinished: "🟡" } as const;

/** More backticks than the text has in a row, so that it cannot close the fence. */
function chooseFence(text: string, least: number): string {
  const runs = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** Escapes the user's own words, such as a name, so that no Markdown or HTML takes effect. */
export function escapeMarkdown(text: string): string {
  return escapeControls(text).replace(/[\\`*_[\]<>|&~$!]/g, "\\$&");
}

/** Quotes a model's words in a code span, where links and @mentions are inert. */
export function renderCodeSpan(text: string): string {
  const line = clip(escapeControls(toOneLine(text)), MAX_SPAN_CHARACTERS);
  const fence = chooseFence(line, 1);
  return `${fence} ${line} ${fence}`;
}

export function renderBullets(heading: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : ["", `### ${heading}`, "", ...items.map((item) => `- ${item}`)];
}

function renderParagraph(text: string): string[] {
  return text ? ["", text] : [];
}

/** Quotes a model's lines in a fenced block. It must not stand inside a list or a quotation. */
export function renderQuote(whole = ""): string[] {
  const text = excerptText(whole, MAX_BLOCK_CHARACTERS).trimEnd();
  const fence = chooseFence(text, 3);
  return text ? ["", `${fence}text`, escapeControls(text), fence] : [];
}

function renderFindings(heading: string, items: readonly say.Item[]): string[] {
  const describe = ({ label, text }: say.Item): string => renderCodeSpan(`${label}: ${text}`);
  return renderBullets(heading, say.listFirst(items, MAX_LISTED, describe));
}

function renderGates(result: LogResult): string[] {
  const describe = ({ label, text, bad }: say.Item): string =>
    `${bad ? SIGNS.failed : SIGNS.succeeded} ${renderCodeSpan(text)}: ${label}`;
  const gates = say.listFirst(say.listGates(result), MAX_LISTED, describe);
  return [...renderBullets("Checks", gates), ...renderQuote(say.findFailedOutput(result))];
}

function renderChanges({ changes }: LogResult): string[] {
  if (!changes) return [];
  const paths = say.CHANGE_KINDS.flatMap((kind) => changes[kind].map((path) => ({ kind, path })));
  const items = say.listFirst(
    paths,
    MAX_LISTED,
    ({ kind, path }) => `${kind} ${renderCodeSpan(path)}`,
  );
  return [...renderBullets("Changed files", items), "", say.countChanges(changes)];
}

export function renderMarkdownReport(run: LoggedRun, logName: string): string {
  const { result } = run;
  const why = say.explainVerdict(run);
  const answer = say.chooseAnswer(result, run.lastMessage);
  const quotedAnswer = renderQuote(answer.text);
  const facts = [
    ...say.listFigures(run).map((figure) => figure.join(" ")),
    ...[run.harness, result.model].flatMap((name) => (name ? renderCodeSpan(name) : [])),
  ];
  const lines = [
    `## ${SIGNS[run.verdict]} ${say.HEADLINES[run.verdict]}: ${renderCodeSpan(run.command ?? logName)}`,
    ...renderQuote(why && [why.heading, why.reason, why.action].join("\n")),
    ...renderParagraph(facts.join(" · ")),
    ...renderParagraph(say.describeDamage(run)),
    ...renderGates(result),
    ...renderFindings("Denials", say.listDenials(result)),
    ...renderFindings("Warnings", say.listWarnings(result)),
    ...(quotedAnswer.length > 0 ? ["", `### ${answer.label}`, ...quotedAnswer] : []),
    ...renderChanges(result),
  ];
  return `${lines.join("\n")}\n`;
}
