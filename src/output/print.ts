// Prints JSON, lines, problems and a status line, in colour where the terminal has it.

import type { Problem } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import { canonicalJson } from "../platform/digest.ts";
import { stderr, stdout } from "./sink.ts";
import { escapeControls, toOneLine } from "./text.ts";

const SHADES = { error: "\x1b[31m", warning: "\x1b[33m", quiet: "\x1b[2m" };
const RESET = "\x1b[0m";

let hasColor = (): boolean => false;

/** `node:tty` is slow to load, so it is loaded only here. */
export function isTerminal(descriptor: number): boolean {
  return process.getBuiltinModule("node:tty").isatty(descriptor);
}

/** Whether stderr is a terminal on which a line can be redrawn. */
export function canRedraw(env: Environment): boolean {
  return env.TERM !== "dumb" && isTerminal(2);
}

/** `setting` is the value of `color`, if the user gave one. */
export function chooseColor(env: Environment, setting: boolean | undefined): void {
  const forced = env.FORCE_COLOR ? !/^(?:0|false)$/.test(env.FORCE_COLOR) : undefined;
  hasColor = () => !env.NO_COLOR && (setting ?? forced ?? canRedraw(env));
}

export function paint(shade: keyof typeof SHADES, text: string): string {
  return hasColor() ? SHADES[shade] + text + RESET : text;
}

export function printJson(value: unknown): void {
  stdout.write(`${canonicalJson(value)}\n`);
}

export function printLines(lines: readonly string[]): void {
  stdout.write(`${escapeControls(lines.join("\n"))}\n`);
}

/** A problem's cause and its source. A reason that is no sentence, as a harness's often is, follows the message. */
function describeCause({ message, details }: Problem): string[] {
  const [first = "", ...more] = String(details?.reason ?? "")
    .trim()
    .split(/\r?\n/);
  const isSentence = /[.?]$/.test(first);
  const cause = isSentence ? first : first ? message.replace(/\.$/, () => `: ${first}`) : message;
  const source = String(details?.source ?? "");
  return [cause.includes(source) ? cause : `${source}: ${cause}`, ...more];
}

/** What went wrong, what to do, and the code. Any further lines of the cause follow, indented. */
export function describeProblem(problem: Problem): string[] {
  const { code, boundary, exitCode, retryable, action } = problem;
  const [cause = "", ...more] = describeCause(problem);
  return [
    cause,
    action,
    `${code} at ${boundary}: exit ${exitCode}${retryable ? ", retryable" : ""}`,
    ...more.map((line) => `  ${line}`.trimEnd()),
  ];
}

/** Prints a problem for a person, on stderr. */
export function printProblem(problem: Problem, speaker = "prose"): void {
  const [cause, action, ...rest] = describeProblem(problem).map(escapeControls);
  const headline = paint("error", `${speaker}: error: ${cause}`);
  stderr.write(`${headline}\n${action}\n${paint("quiet", rest.join("\n"))}\n`);
}

/** Clears the current line. The carriage return also goes back over a ^C that the terminal echoed. */
const ERASE_STATUS = "\r\x1b[K";

/** Replaces the current line of a terminal. Without a text, it clears the line. */
export function printStatus(text = ""): void {
  // The line ends in a space, since a terminal that is too narrow shows the last character in its last column.
  const line =
    text && `${withoutWrapping(paint("quiet", `${escapeControls(toOneLine(text))} `))}\r`;
  stderr.write(ERASE_STATUS + line);
}

/** Keeps each line on one row, however narrow the terminal, so that it can be erased. */
export function withoutWrapping(text: string): string {
  return `\x1b[?7l${text}\x1b[?7h`;
}
