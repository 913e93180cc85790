// Notices a program that is not there, before a model is paid to look for it.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import { findNearest } from "../../platform/did-you-mean.ts";
import { expandHome } from "../../platform/paths.ts";
import { homeDirectory } from "../../platform/user-directories.ts";

/** A script with CRLF line ends leaves a carriage return after the name. */
const FILE_NAME = /\.(?:md|prose|prose\.md)\s*$/i;
/** The start of a name that the kernel resolves: a URL, its own library, or a host and an owner. */
const REMOTE = /^(?:[a-z][\w+.-]*:\/\/|git@|(?:std|co)\/|[\w-]+(?:\.[\w-]+)+\/[^/]+\/)/i;

function listNames(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

/** A program is a slip only for another program, and first for one that differs in its extension. */
function findNearestName(typed: string, names: string[]): string | undefined {
  if (!FILE_NAME.test(typed)) return findNearest(typed, names);
  const programs = names.filter((name) => FILE_NAME.test(name));
  const stem = typed.replace(FILE_NAME, "");
  return (
    programs.find((name) => name.replace(FILE_NAME, "") === stem) ?? findNearest(typed, programs)
  );
}

/** The path with each part that is missing replaced by the nearest name in its place. */
function correctPath(path: string, cwd: string): string | undefined {
  if (existsSync(resolve(cwd, path))) return path;
  const parent = dirname(path) === path ? undefined : correctPath(dirname(path), cwd);
  const name = parent && findNearestName(basename(path), listNames(resolve(cwd, parent)));
  return name && existsSync(resolve(cwd, parent, name)) ? join(parent, name) : undefined;
}

/** `argv` is the words for the model. */
export function warnOfMissingProgram(
  argv: readonly string[],
  cwd: string,
  env: Environment,
): Warning[] {
  const [command, first, second] = argv;
  const word = command === "run" ? (first === "--" ? second : first) : command;
  if (!word || !FILE_NAME.test(word) || word.startsWith("-")) return [];
  // A sentence for the model, such as "summarize notes.md", may come as one word.
  if (command !== "run" && /\s/.test(word)) return [];
  const path = expandHome(word, homeDirectory(env));
  if (existsSync(resolve(cwd, path))) return [];
  if (REMOTE.test(word) && !existsSync(resolve(cwd, word.replace(/\/.*/s, "")))) return [];
  const nearest = correctPath(path, cwd);
  const advice = nearest ? `Did you mean ${nearest}?` : `The workspace is ${cwd}.`;
  return [{ code: "PROGRAM_NOT_FOUND", message: `The program ${word} does not exist. ${advice}` }];
}
