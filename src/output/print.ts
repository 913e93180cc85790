import type { Problem } from "../contract/result.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { stderr, stdout } from "./sink.ts";
import { escapeControls } from "./text.ts";

export function printJson(value: unknown): void {
  stdout.write(`${canonicalJson(value)}\n`);
}

export function printLines(lines: readonly string[]): void {
  stdout.write(`${escapeControls(lines.join("\n"))}\n`);
}

export function describeProblem({ code, boundary, message, action, details }: Problem): string[] {
  return [
    `${code} at ${boundary}: ${message}`,
    ...(details?.source ? [`Source: ${details.source}`] : []),
    ...(details?.reason ? [`Detail: ${details.reason}`] : []),
    `Action: ${action}`,
  ];
}

/** Prints a problem for a person, on stderr. */
export function printProblem(problem: Problem): void {
  stderr.write(`${escapeControls(describeProblem(problem).join("\n"))}\n`);
}

const CLEAR_LINE = "\r\x1b[K";

/** Replaces the current line of stderr if that is a terminal. Without a text, it clears the line. */
export function printStatus(text = ""): void {
  if (process.stderr.isTTY) stderr.write(CLEAR_LINE + text);
}
