// The program that a script's first line asks for, such as `node`.
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import type { Environment } from "../../contract/runner.ts";
import { findOnPath } from "../../platform/environment.ts";

const LONGEST_FIRST_LINE_BYTES = 256;
const FIRST_LINE = /^#![ \t]*(?:\S*\/env[ \t]+(?:-\S+[ \t]+|\w+=\S*[ \t]+)*)?([^ \t\n]+)/;

/** `name` is a path, or a name to find on PATH. `path` is undefined if it is missing. */
type Interpreter = { name: string; path: string | undefined };

function readStart(path: string): string {
  const start = Buffer.alloc(LONGEST_FIRST_LINE_BYTES);
  try {
    const descriptor = openSync(path, "r");
    const length = readSync(descriptor, start);
    closeSync(descriptor);
    return start.toString("utf8", 0, length);
  } catch {
    // A binary can be executable and unreadable, but a script cannot.
    return "";
  }
}

/** Undefined unless the file is a script. */
export function findInterpreter(executable: string, env: Environment): Interpreter | undefined {
  const name = FIRST_LINE.exec(readStart(executable))?.[1];
  if (!name) return undefined;
  if (!name.includes("/")) return { name, path: findOnPath(name, env) };
  return { name, path: existsSync(name) ? name : undefined };
}
