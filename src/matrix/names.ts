// How cases, cells and attempts are called: in maps, in paths and for a person.
import { join } from "node:path";
import { sha256 } from "../platform/digest.ts";

const MAX_SLUG_CHARACTERS = 40;

export interface PairName {
  case: string;
  cell: string;
}

export interface AttemptName extends PairName {
  /** Counted from 1. */
  attempt: number;
}

/** Names hold no line feed, so keys cannot collide. */
export function toPairKey(name: PairName): string {
  return `${name.case}\n${name.cell}`;
}

export function toAttemptKey(name: AttemptName): string {
  return `${toPairKey(name)}\n${name.attempt}`;
}

export function labelPair(name: PairName): string {
  return `${name.case} on ${name.cell}`;
}

export function labelAttempt(name: AttemptName): string {
  return `${labelPair(name)} #${name.attempt}`;
}

/** A name such as `openai/gpt-5` or `..` must still be one directory, and only its own. */
function toDirectoryName(name: string): string {
  if (/^\w[\w.-]*$/.test(name)) return name;
  return `${name.replace(/\W+/g, "_").slice(0, MAX_SLUG_CHARACTERS)}+${sha256(name).slice(0, 8)}`;
}

/** Where an attempt's files are, within the results directory. */
export function toAttemptPath(name: AttemptName): string {
  return join("attempts", ...[name.case, name.cell].map(toDirectoryName), `${name.attempt}`);
}
