// Whether stderr is a terminal, and whether what we write there has colour.
import type { Environment } from "../contract/runner.ts";

const SHADES = { error: "\x1b[31m", warning: "\x1b[33m", quiet: "\x1b[2m" };
const RESET = "\x1b[0m";

let hasColor = (): boolean => false;

/** `node:tty` is slow to load, so it waits until somebody asks. */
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
