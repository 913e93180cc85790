// Reads the workspace before a model is paid, and warns of a program that is not there, and of files
// that a harness would obey outside `prose` but that this run leaves out.

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { MAX_NAMED_FILE_BYTES } from "../../config/named-file.ts";
import { unlessThrown } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import { readFileUpTo } from "../../platform/bounded-input.ts";
import { findNearest } from "../../platform/did-you-mean.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { expandHome, listEntries } from "../../platform/paths.ts";
import type { RunRequest } from "../request.ts";
import type { Draft } from "./plan.ts";

/** A script with CRLF line ends leaves a carriage return after the name. */
const FILE_NAME = /\.(?:md|prose|prose\.md)\s*$/i;
/** A path that starts from or ends in a directory, a picture, a text, or stdin. */
const OTHER_FILE = /^(?:\.{0,2}|~)\/|\/$|\.(?:png|jpe?g|svg|txt)$|^-$/i;
/** A pipe as the shell names `<(command)`. Only our own process can open it. */
const OWN_PIPE = /(?:^|=)\/(?:dev\/(?:fd\/\d+|stdin)|proc\/self\/fd\/\d+)$/;
export const READS_PROGRAM = ["run", "test", "lint", "compile", "preflight"];
/** A kernel also finds a program by its name alone. */
export const PROGRAM_EXTENSIONS = ["", ".md", ".prose", ".prose.md"];
/** The start of a name that the kernel resolves: a URL, its own library, or a host and an owner. */
const REMOTE = /^(?:[a-z][\w+.-]*:\/\/|git@|(?:std|co)\/|[\w-]+(?:\.[\w-]+)+\/[^/]+\/)/i;

/** A mistyped program is corrected only to another program beside it, and first to one that differs in its extension. */
function correctPath(path: string, cwd: string): string | undefined {
  const [parent, typed] = [dirname(path), basename(path)];
  const names = listEntries(resolve(cwd, parent))
    .map(({ name }) => name)
    .filter((name) => FILE_NAME.test(name) || !FILE_NAME.test(typed));
  const stem = typed.replace(FILE_NAME, "");
  const name =
    names.find((one) => one.replace(FILE_NAME, "") === stem) ?? findNearest(typed, names);
  return name && existsSync(resolve(cwd, parent, name)) ? join(parent, name) : undefined;
}

/** The word that must be a file. The kernel may find a bare name anywhere. */
export function findProgramWord([command = "", ...rest]: readonly string[]): string | undefined {
  const isOption = (word = ""): boolean => /^--[^=]+$/.test(word);
  const operand = rest.find((word, at) => !/^-./.test(word) && !isOption(rest[at - 1]));
  const readsProgram = READS_PROGRAM.includes(command);
  const word = (readsProgram ? operand : command) ?? "";
  // A sentence for the model, such as "summarize notes.md", may come as one word.
  if (command !== "run" && /\s/.test(word.trim())) return undefined;
  return FILE_NAME.test(word) || (readsProgram && OTHER_FILE.test(word)) ? word : undefined;
}

export function warnOfMissingProgram({
  argv,
  cwd,
  env,
  settings,
}: Pick<RunRequest, "argv" | "cwd" | "env" | "settings">): Warning[] {
  const word = findProgramWord(argv);
  const piped =
    word === "-" && !settings.get(general.stdin) ? word : argv.find((one) => OWN_PIPE.test(one));
  if (piped) {
    const message = `The agent cannot read ${piped}. Save the text as a file, or pipe it with --stdin.`;
    return [{ code: "PROGRAM_NOT_FOUND", message }];
  }
  if (!word || word === "-") return [];
  const path = expandHome(word, homeDirectory(env));
  // A kernel's library may hold programs too, such as its examples.
  const libraries = settings.paths(general.kernel, cwd).map((at) => at.replace(/SKILL\.md$/, ""));
  const extensions = FILE_NAME.test(word) ? [""] : PROGRAM_EXTENSIONS;
  const isIn = (start: string): boolean =>
    extensions.some((extension) => existsSync(resolve(start, path + extension)));
  if ([cwd, ...libraries].some(isIn)) return [];
  if (REMOTE.test(word) && !existsSync(resolve(cwd, word.replace(/\/.*/s, "")))) return [];
  const nearest = correctPath(path, cwd);
  const advice = nearest ? `Did you mean ${nearest}?` : `The workspace is ${cwd}.`;
  return [{ code: "PROGRAM_NOT_FOUND", message: `The program ${word} does not exist. ${advice}` }];
}

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const SERVERS_FILE = ".mcp.json";
const MAX_POINTER_CHARACTERS = 200;

function normalize(text: string): string {
  return text.replaceAll("\r\n", "\n").trim();
}

/** Empty for a file that `--instructions` would not take either. */
function readText(path: string): string {
  const bytes = existsSync(path) && unlessThrown(() => readFileUpTo(path, MAX_NAMED_FILE_BYTES));
  return bytes ? normalize(new TextDecoder().decode(bytes)) : "";
}

/** Whether the text is, below its title, one sentence that names the file, such as `@AGENTS.md`. */
function onlyPointsTo(text: string, name: string): boolean {
  const body = text.replace(/^# .*\n/, "").trim();
  return body.length <= MAX_POINTER_CHARACTERS && body.includes(name) && !/\n|[.!;]\s/.test(body);
}

function listLeftOutInstructions({ request, attachments, kernel }: Draft): string[] {
  const files = INSTRUCTION_FILES.map((name) => ({
    name,
    text: readText(join(request.cwd, name)),
  })).filter(({ text }) => text);
  if (files.length === 0) return [];
  const admitted = [...attachments.instructions, ...(kernel ? [kernel] : [])];
  const known = new Set(admitted.map(({ text }) => normalize(text)));
  return files.flatMap(({ name, text }) => {
    const isPointer = files.some((other) => other.text !== text && onlyPointsTo(text, other.name));
    if (isPointer || known.has(text)) return [];
    known.add(text);
    return name;
  });
}

/** Only a dry run and the doctor ask: a run that needs a server's tools shows it by itself. */
function leavesOutServers({ purpose, harness, request: { settings, cwd } }: Draft): boolean {
  const path = join(cwd, SERVERS_FILE);
  if (purpose === "run" || !harness?.settings.includes(shared.mcpConfig) || !existsSync(path))
    return false;
  const [admitted] = settings.paths(shared.mcpConfig, cwd).filter(existsSync);
  return !admitted || realpathSync(admitted) !== realpathSync(path);
}

export function warnOfLeftOutFiles(draft: Draft): Warning[] {
  const files = [
    ...listLeftOutInstructions(draft).map((name) => ({ name, row: general.instructions })),
    ...(leavesOutServers(draft) ? [{ name: SERVERS_FILE, row: shared.mcpConfig }] : []),
  ];
  if (files.length === 0) return [];
  const names = files.map(({ name }) => name).join(" and ");
  const flags = files.map(({ name, row }) => `--${row.flag} ${name}`).join(" ");
  const [verb, them] = files.length > 1 ? ["are", "them"] : ["is", "it"];
  const message = `${names} ${verb} left out. ${flags} admits ${them}.`;
  return [{ code: "FILE_LEFT_OUT", message }];
}
