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

export const SIGNS = { pass: "✅", mixed: "🟡", fail: "❌", open: "⬜" } as const;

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

function renderItems(
  heading: string,
  items: readonly say.Item[],
  describe = ({ label, text }: say.Item): string => renderCodeSpan(`${label}: ${text}`),
): string[] {
  return renderBullets(heading, say.listFirst(items, MAX_LISTED, describe));
}

function describeGate({ label, text, bad }: say.Item): string {
  return `${bad ? SIGNS.fail : SIGNS.pass} ${renderCodeSpan(text)}: ${label}`;
}

function renderChanges({ changes }: LogResult): string[] {
  if (!changes) return [];
  const paths = say.CHANGE_KINDS.flatMap((label) =>
    changes[label].map((text) => ({ label, text })),
  );
  const describe = ({ label, text }: say.Item): string => `${label} ${renderCodeSpan(text)}`;
  return [...renderItems("Changed files", paths, describe), "", say.countChanges(changes)];
}

export function renderMarkdownReport(run: LoggedRun, logName: string): string {
  const { result } = run;
  const { headline, tone } = say.VERDICTS[run.verdict];
  const why = say.explainVerdict(run);
  const answer = say.chooseAnswer(result, run.lastMessage);
  const quotedAnswer = renderQuote(answer.text);
  const facts = [
    ...say.listFigures(run).map((figure) => figure.join(" ")),
    ...say.listPresent(run.harness, result.model).map(renderCodeSpan),
  ];
  const lines = [
    `## ${SIGNS[tone]} ${headline}: ${renderCodeSpan(run.command ?? logName)}`,
    ...renderQuote(why && [why.heading, why.reason, why.action].join("\n")),
    ...renderParagraph(facts.join(" · ")),
    ...renderParagraph(say.describeDamage(run)),
    ...renderItems("Checks", say.listGates(result), describeGate),
    ...renderQuote(say.findFailedOutput(result)),
    ...renderItems("Denials", say.listDenials(result)),
    ...renderItems("Warnings", say.listWarnings(result)),
    ...(quotedAnswer.length > 0 ? ["", `### ${answer.label}`, ...quotedAnswer] : []),
    ...renderChanges(result),
  ];
  return `${lines.join("\n")}\n`;
}
