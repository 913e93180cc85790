// A run's steps as a tree, in which each subagent holds its own.
import { escapeMarkup, pluralize } from "../output/text.ts";
import { shortenFields } from "../platform/clip.ts";
import { excerptText, TASK_ARGUMENT, type Timeline, type TimelineStep } from "./timeline.ts";
import { describeSpending, formatDuration } from "./wording.ts";

/** A longer message is folded, so that it does not bury the steps around it. */
const MAX_UNFOLDED_CHARACTERS = 600;
const MAX_UNFOLDED_LINES = 6;
const LEAST_STEP_CHARACTERS = 200;
const LEAST_SHOWN_DURATION_MS = 100;
const MAX_TIMELINE_CHARACTERS = 16_000_000;

/** A log has arguments in the order of their names, but what a call writes reads best last. */
const WRITTEN_ARGUMENT = /^(new|content)/;

/** What the steps of one timeline share as they are rendered. */
interface Tree {
  /** How many steps have no parent, kept or not. */
  children: number;
  byParent: Map<TimelineStep | undefined, TimelineStep[]>;
  /** The most characters of one message, output or report. */
  share: number;
  /** The last failure, which is shown unfolded. */
  opened: TimelineStep | undefined;
}

type Field = [name: string, text: string | undefined];

/** As a stopwatch shows it: 4:07, or 1:04:07. */
function formatOffset(atMs: number): string {
  const seconds = Math.floor(atMs / 1000);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const clock = parts.map((part) => String(part).padStart(2, "0")).join(":");
  return clock.replace(/^(00:)?0?/, "");
}

function renderFields(fields: readonly Field[], { share }: Tree): string {
  const rows = fields.flatMap(([name, text]) =>
    text === undefined
      ? []
      : `<dt>${escapeMarkup(name)}</dt><dd><pre>\n${escapeMarkup(excerptText(text, share))}</pre></dd>`,
  );
  return rows.length === 0 ? "" : `<dl>${rows.join("")}</dl>`;
}

/** The arguments, unless the step's words already show them all. */
function listArguments({ input = {}, text }: TimelineStep, { share }: Tree): Field[] {
  if (Object.values(input).every((value) => value === text)) return [];
  const rank = ([name]: Field): number => Number(WRITTEN_ARGUMENT.test(name));
  return Object.entries(shortenFields(input, share / 2)).sort((a, b) => rank(a) - rank(b));
}

/** A step's line, and what it opens to. */
function renderRow(step: TimelineStep, words: string, more: string, isOpen: boolean): string {
  const { kind, status, durationMs = 0, tokens = null } = step;
  const tag = kind === "call" ? "code" : "span";
  const label = kind === "subagent" ? "Subagent" : step.label;
  const badge = status ? `<span class="badge">${escapeMarkup(status)}</span>` : "";
  const figures = describeSpending({ tokens, cost: null });
  if (durationMs >= LEAST_SHOWN_DURATION_MS) figures.push(formatDuration(durationMs));
  const row = [
    `<small class="at">${formatOffset(step.atMs)}</small><b>${escapeMarkup(label)}</b>`,
    `<${tag} class="words">${escapeMarkup(words)}</${tag}>`,
    `<small class="end">${badge}${figures.join(" · ")}</small>`,
  ].join("");
  return more
    ? `<details${isOpen ? " open" : ""}><summary class="row">${row}</summary>${more}</details>`
    : `<div class="row">${row}</div>`;
}

function renderMessage(step: TimelineStep, { share }: Tree): string {
  const text = excerptText(step.text, share);
  const start = text.slice(0, MAX_UNFOLDED_CHARACTERS).split("\n", MAX_UNFOLDED_LINES).join("\n");
  if (start.length >= text.trimEnd().length) return renderRow(step, text, "", false);
  return renderRow(step, `${start.trimEnd()}…`, `<pre>${escapeMarkup(text)}</pre>`, false);
}

function renderCall(step: TimelineStep, tree: Tree): string {
  const output: Field = ["Output", step.output || undefined];
  const more = renderFields([...listArguments(step, tree), output], tree);
  const row = renderRow(step, excerptText(step.text, tree.share), more, step === tree.opened);
  return step.children > 0 ? `${row}<div class="branch">${renderSteps(step, tree)}</div>` : row;
}

function renderSubagent(step: TimelineStep, tree: Tree): string {
  const { input = {}, report = step.output } = step;
  const title = input.task_name ?? step.text;
  const given = Object.entries(shortenFields(input, tree.share));
  const task = given.find(([name]) => TASK_ARGUMENT.test(name));
  const others = given.filter((field) => field !== task && field[1] !== title);
  const rest = escapeMarkup(others.map((field) => field.join(": ")).join(" · "));
  const branch = [
    renderFields([["Task", task?.[1]]], tree),
    rest && `<p class="quiet">${rest}</p>`,
    renderSteps(step, tree),
    renderFields([["Report", report || undefined]], tree),
  ].join("");
  const words = excerptText(title, LEAST_STEP_CHARACTERS).split("\n")[0] ?? "";
  return renderRow(step, words, `<div class="branch">${branch}</div>`, true);
}

function renderStep(step: TimelineStep, tree: Tree): string {
  if (step.kind === "subagent") return renderSubagent(step, tree);
  return step.kind === "call" ? renderCall(step, tree) : renderMessage(step, tree);
}

function renderGap(omitted: number): string {
  if (omitted === 0) return "";
  return `<li class="gap">${pluralize(omitted, "step")} left out here. The log has them all.</li>`;
}

/** The steps below `parent`, with a note wherever some are left out. The main agent's get a heading for each turn. */
function renderSteps(parent: TimelineStep | undefined, tree: Tree): string {
  const total = (parent ?? tree).children;
  const steps = (tree.byParent.get(parent) ?? []).sort((a, b) => a.place - b.place);
  const rows = steps.map((step, index) => {
    const before = renderGap(index === 0 ? step.place : 0);
    const after = renderGap((steps[index + 1]?.place ?? total) - step.place - 1);
    const classes = `${step.kind} ${step.tone ?? ""}`.trim();
    return `${before}<li class="${classes}">${renderStep(step, tree)}</li>\n${after}`;
  });
  if (parent) return `<ol class="steps">${rows.join("") || renderGap(total)}</ol>`;
  const turns = [...Map.groupBy(rows, (_, index) => steps[index]?.turn)].map(
    ([turn, own]) =>
      `<h3>${turn ? `Turn ${turn}` : "Start"}</h3><ol class="steps">${own.join("")}</ol>`,
  );
  return turns.join("");
}

/** The steps share `mostCharacters` evenly for their messages and output, and half as much again for their arguments. */
export function renderTimeline(
  timeline: Timeline,
  mostCharacters = MAX_TIMELINE_CHARACTERS,
): string {
  const kept = timeline.listKept();
  return renderSteps(undefined, {
    children: timeline.children,
    byParent: Map.groupBy(kept, ({ parent }) => parent),
    share: Math.max(LEAST_STEP_CHARACTERS, Math.floor(mostCharacters / kept.length)),
    opened: kept.findLast(({ kind, tone, output }) => kind === "call" && tone === "fail" && output),
  });
}
