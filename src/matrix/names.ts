// How cases, cells and attempts are called: in maps, in paths and for a person.
import { join } from "node:path";
import { sha256 } from "../platform/digest.ts";

const MAX_SLUG_CHARACTERS = 40;

export interface PairName {
  case: string;
  cell: string;
}

export interface AttemptName extends PairName {
  /** From 1. */
  attempt: number;
}

/** Names hold no line feed, so keys cannot collide. */
export function pairKey(name: PairName): string {
  return `${name.case}\n${name.cell}`;
}

export function attemptKey(name: AttemptName): string {
  return `${pairKey(name)}\n${name.attempt}`;
}

export function pairLabel(name: PairName): string {
  return `${name.case} on ${name.cell}`;
}

export function attemptLabel(name: AttemptName): string {
  return `${pairLabel(name)} #${name.attempt}`;
}

/** A name such as `openai/gpt-5` or `..` must still be one directory, and only its own. */
function directoryName(name: string): string {
  if (/^\w[\w.-]*$/.test(name)) return name;
  return `${name.replace(/\W+/g, "_").slice(0, MAX_SLUG_CHARACTERS)}+${sha256(name).slice(0, 8)}`;
}

/** Where an attempt's files are, within the results directory. */
export function attemptPath(name: AttemptName): string {
  return join("attempts", directoryName(name.case), directoryName(name.cell), `${name.attempt}`);
}
