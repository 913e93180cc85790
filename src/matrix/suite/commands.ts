// Finds the programs and files of a case's `setup` and `check`, digests them, and warns of what in
// them or in `argv` would make scores mislead. It only reads files.
import { constants, existsSync, realpathSync, statSync } from "node:fs";
import { basename, isAbsolute, resolve } from "node:path";
import { messageOf } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import { findInterpreter } from "../../harness/install/interpreter.ts";
import { canonicalJson, sha256 } from "../../platform/digest.ts";
import { findOnPath } from "../../platform/environment.ts";
import { isWithin, isWithinAny, mayAccess, realDirectory } from "../../platform/paths.ts";
import { digestFile, digestWorkspace, listWorkspace } from "../../workspace/copy.ts";
import { CACHES, type Case, isAmong, listHiddenInWorkspace, NO_WORKSPACE } from "./cases.ts";
import type { Matrix } from "./matrix-file.ts";
import { locateBeside, RELATIVE, type Roots } from "./section.ts";
import { MASK } from "./template.ts";

export const SCRIPT = /\.(sh|bash|py|[cm]?[jt]s|rb|pl)$/;
/** Words that name no file of the suite: the attempt's own directory, and the verb of `npm test`. */
const NO_PATH = /^(|\.\/?|test)$/;
const DOT_PATH = /(?<![\w./])\.\/[^\s"';&|)]+/g;
/** A sentence for the model may be one word too, but begins with a capital. */
const COMMAND_LINE = /^[a-z][\w-]*\s+\S/;
const TESTS = /(\b|_)(test|spec)s?(\b|_)/i;
/** A compiled program has a NUL within this many bytes, and a script has none. */
const HEAD_BYTES = 64;

export type CommandKey = "setup" | "check";

export interface SuiteCommand {
  /** The suite's files are absolute paths here. A relative program is one in the attempt's workspace. */
  argv: string[];
  /** The suite's files that the arguments name. */
  files: string[];
  /** The arguments that mean something in the attempt's workspace, if they are paths at all. */
  others: string[];
  timeout: string;
  digest: string;
}

function findFileBeside(roots: Roots, word: string): string | undefined {
  const path = locateBeside(roots, word);
  return existsSync(path) && statSync(path).isFile() ? path : undefined;
}

/** The path of a word that names a dataset, `check_files`, or something in them. */
function findHidden({ hidden }: Case, matrix: Matrix, word: string): string | undefined {
  const path = locateBeside(matrix, word);
  if (NO_PATH.test(word) || !existsSync(path)) return undefined;
  return isWithinAny([...hidden, ...matrix.datasets], realpathSync(path)) ? path : undefined;
}

/** Whether the word names one of the case's `files` that is there when the command runs. */
function isWritten({ texts, check }: Case, key: CommandKey, word: string): boolean {
  return isAmong(texts, word) || (key === "check" && isAmong(check?.texts, word));
}

/** Whether an attempt starts with something at this path, or its check is given it. */
function isGiven(task: Case, word: string): boolean {
  const path = resolve(task.workspace ?? NO_WORKSPACE, word);
  return isWritten(task, "check", word) || existsSync(path);
}

/** Remembers the files that many cases share. */
export class CommandFinder {
  readonly #digests = new Map<string, Promise<string>>();
  readonly #programs = new Map<string, Promise<string>>();

  constructor(
    private readonly matrix: Matrix,
    private readonly env: Environment,
    private readonly out: string,
  ) {}

  async find(task: Case, key: CommandKey): Promise<SuiteCommand | undefined> {
    const written = task[key];
    if (!written) return undefined;
    const [first = "", ...rest] = written.words;
    const isOwn = (word: string): boolean => isWritten(task, key, word);
    const script = isOwn(first) ? undefined : findFileBeside(this.matrix, first);
    const isInWorkspace =
      first.includes("/") &&
      !script &&
      (isOwn(first) ||
        (key === "check" && task.setup && /^[^/~]/.test(first) && isWithin(".", first)));
    const program = isInWorkspace
      ? first
      : await this.#programs.getOrInsertComputed(first, () => this.#findProgram(task, key, first));
    const masked = task.section.readMasked(key).slice(1);
    // A row's text is a path only if check_files has it too.
    const isPath = (word: string, at: number): boolean =>
      word === masked[at] || (/[./]/.test(word) && task.check?.files?.includes(word) === true);
    const found = rest.map((word, at) =>
      isPath(word, at) && !isOwn(word) ? this.#findArgument(task, key, word) : undefined,
    );
    const files = found.flatMap((path) => path ?? []);
    // A program from PATH is not digested: it is the machine's, and would differ between shards.
    const hidden = key === "check" ? task.hidden : [];
    const contents: string[] = [];
    for (const path of [script ?? [], files, hidden].flat())
      contents.push(await this.digest(task, key, path));
    // A glob may come to match a file of another name, and the same text.
    const isGlob = (one: string): boolean => !existsSync(locateBeside(this.matrix, one));
    const isGlobbed = hidden.length > 0 && task.check?.files?.some(isGlob);
    const names = isGlobbed ? hidden.map((path) => basename(path)) : undefined;
    return {
      argv: [program, ...rest.map((word, index) => found[index] ?? word)],
      files,
      others: masked.filter((word, at) => !found[at] && !word.includes(MASK)),
      timeout: written.timeout,
      digest: sha256(canonicalJson({ ...written, contents, names })),
    };
  }

  async #findProgram({ section }: Case, key: CommandKey, word: string): Promise<string> {
    const [own, isBare] = [findFileBeside(this.matrix, word), !word.includes("/")];
    const program = own ?? (isBare ? findOnPath(word, this.env) : undefined);
    if (!program) {
      const complaint = `names ${word}, which is not ${isBare ? "on PATH or " : ""}a file beside the matrix file`;
      const advice = /\s/.test(word)
        ? 'Quote each word by itself, as in ["sh", "-c", "make test"].'
        : `Give its path from ${this.matrix.directory}.`;
      throw section.reject(key, complaint, advice);
    }
    if (!mayAccess(program, constants.X_OK))
      throw section.reject(key, `names ${program}, which is not executable`, "Run chmod +x on it.");
    // A script with no #! line works in a shell, but is no program.
    const head = own ? await Bun.file(own).slice(0, HEAD_BYTES).text() : "\0";
    if (head.includes("\0") || /^#![^\r\n]*(\n|$)/.test(head)) return program;
    const complaint = `names ${program}, which does not begin with a usable #! line`;
    throw section.reject(key, complaint, "Begin it with #!/bin/sh, and use LF line ends.");
  }

  /** The suite's own file that an argument means, as in `["python3", "score.py"]`, if any. */
  #findArgument(task: Case, key: CommandKey, word: string): string | undefined {
    const [isRelative, isScript] = [RELATIVE.test(word), SCRIPT.test(word)];
    const file =
      (isRelative || isScript ? findFileBeside(this.matrix, word) : undefined) ??
      (key === "check" ? findHidden(task, this.matrix, word) : undefined);
    if (file || !isRelative || !isScript || /\s/.test(word)) return file;
    const complaint = `names ${word}, which is not a file beside the matrix file`;
    const action = "Correct the path, or leave out ./ if it is a file in the attempt's workspace.";
    throw task.section.reject(key, complaint, action);
  }

  digest({ section }: Case, key: string, path: string, hidden?: Matrix["hidden"]): Promise<string> {
    return this.#digests
      .getOrInsertComputed(path, async () => {
        if (!realDirectory(path)) return digestFile(path);
        const { root, entries } = listWorkspace(path, this.out, hidden);
        return digestWorkspace({ root, entries: entries.filter((one) => !CACHES.test(one.path)) });
      })
      .catch((error) => {
        const complaint = `cannot read ${path}: ${messageOf(error)}`;
        throw section.reject(key, complaint, "Repair what it names.");
      });
  }

  warn(task: Case, setup: SuiteCommand | undefined, check: SuiteCommand | undefined): Warning[] {
    const missing = [setup, check].flatMap((one) => (one ? listMissing(task, one, this.env) : []));
    return [
      ...warnOfOneWord(task),
      ...missing.map((message): Warning => ({ code: "SCRIPT_NOT_FOUND", message })),
      ...warnOfShownFiles(task, this.matrix),
      ...warnOfAgentsCopy(task, check, this.matrix),
    ];
  }
}

/** Why the command cannot start, if its script asks for a program that is not there. */
export function describeMissingInterpreter(
  { argv: [program = ""] }: SuiteCommand,
  env: Environment,
): string | undefined {
  const interpreter = isAbsolute(program) ? findInterpreter(program, env) : undefined;
  if (!interpreter || interpreter.path) return undefined;
  return `${program} needs ${interpreter.name}, which is not installed.`;
}

function warnOfOneWord({ maskedArgv: [first = "", ...rest] }: Case): Warning[] {
  if (rest.length > 0 || first.includes(MASK) || !COMMAND_LINE.test(first)) return [];
  const message = `argv is one string. If it is a command, write ${JSON.stringify(first.trim().split(/\s+/))}.`;
  return [{ code: "ARGV_IS_ONE_WORD", message }];
}

/** Says which interpreter and which scripts the command will not find. */
function listMissing(task: Case, command: SuiteCommand, env: Environment): string[] {
  const complaint =
    "is neither beside the matrix file nor in the workspace, so only the agent can supply it.";
  const scripts = command.others
    .filter((word) => SCRIPT.test(word) && !/^-|[\s*]/.test(word) && !isGiven(task, word))
    .map((word) => `${word} ${complaint}`);
  return [describeMissingInterpreter(command, env) ?? [], scripts].flat();
}

/** Warns of a check's arguments that look like tests, but name files that the agent can change. */
function warnOfAgentsCopy(task: Case, check: SuiteCommand | undefined, roots: Roots): Warning[] {
  const locate = (word: string): string => resolve(task.workspace ?? NO_WORKSPACE, word);
  function isAgents(word: string): boolean {
    if (NO_PATH.test(word) || /^[/~]/.test(word)) return false;
    if (isWithinAny(task.hidden, locate(word)) || isAmong(task.check?.texts, word)) return false;
    if (realDirectory(locateBeside(roots, word))) return true;
    if (TESTS.test(word)) return isGiven(task, word);
    return word.startsWith("./") && realDirectory(locate(word)) !== undefined;
  }
  // A line of shell may hold the path too.
  const words = check?.others.flatMap((word) =>
    /\s/.test(word) ? (word.match(DOT_PATH) ?? []) : word,
  );
  return (words ?? []).filter(isAgents).map((word) => ({
    code: "CHECK_TRUSTS_AGENT",
    message: `${word} in check means the agent's copy, which the agent can change or leave empty. For the suite's own, list it in check_files and give it as a word by itself.`,
  }));
}

/** Warns of `check_files` that the agent can read all the same. */
function warnOfShownFiles(task: Case, { datasets }: Matrix): Warning[] {
  const { workspace, hidden } = task;
  if (!workspace) return [];
  const code = "CHECK_FILES_SHOWN";
  if (listHiddenInWorkspace({ ...task, hidden: [...hidden, ...datasets] }).length > 0) {
    const message =
      'The workspace has a .git, whose history may hold its check_files or a dataset. Remove it with setup = ["rm", "-rf", ".git"].';
    const git = realDirectory(resolve(workspace, ".git"));
    return git && !task.setup ? [{ code, message }] : [];
  }
  const message =
    "check_files holds the whole workspace, and so hides nothing in it. Name the tests themselves.";
  return isWithinAny(hidden, workspace) ? [{ code, message }] : [];
}
