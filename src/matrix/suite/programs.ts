// Finds the files outside the workspace that a case's `argv` names: their digests join the
// fingerprint, and the agent may read those that are programs. It only reads.
import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { unlessThrown } from "../../contract/errors.ts";
import { isWithin, listAncestors } from "../../platform/paths.ts";
import {
  findProgramWord,
  PROGRAM_EXTENSIONS,
  READS_PROGRAM,
} from "../../run/plan/workspace-warnings.ts";
import { type Case, isAmong } from "./cases.ts";
import type { Matrix } from "./matrix-file.ts";
import { locateBeside, RELATIVE } from "./section.ts";

const PROGRAM = /\.(md|prose)$/i;
const ABSOLUTE = /^~?\//;
/** An absolute path in a sentence, or after the `=` of an option. */
const INNER_PATH = /(?<=^|[\s="'`(])~?\/[^\s"'`]*[\w-]/g;

export interface NamedFile {
  /** As `argv` has it. */
  word: string;
  path: string;
  /** A mere argument stays closed to the agent, unless `allow_read` opens it. */
  isReadable: boolean;
}

function findNamedFile(word: string, isProgram: boolean, task: Case, matrix: Matrix): NamedFile[] {
  // Any other relative word, such as README.md, may name what the agent is to write.
  if (!isProgram && !ABSOLUTE.test(word) && !(RELATIVE.test(word) && PROGRAM.test(word))) return [];
  const { workspace } = task;
  const extensions = isProgram ? PROGRAM_EXTENSIONS : [""];
  const findAt = (path: string): string | undefined =>
    extensions.map((extension) => path + extension).find((one) => existsSync(one));
  let path = findAt(locateBeside(matrix, word));
  if (!ABSOLUTE.test(word)) {
    const own = workspace && findAt(resolve(workspace, word));
    if (own && isWithin(".", word)) return [];
    path ??= own;
  }
  const stats = path && unlessThrown(() => statSync(path));
  if (!path || !stats || !(stats.isFile() || (isProgram && stats.isDirectory()))) return [];
  const real = realpathSync(path);
  if (/^\/(proc|sys)\//.test(real) || listAncestors(real).some((at) => matrix.hidden.has(at)))
    return [];
  const isReadable = (isProgram || PROGRAM.test(word)) && !isWithin(real, matrix.directory);
  return [{ word, path, isReadable }];
}

/** The program of `run NAME`, if only a file beside the matrix file has that name and an extension. */
function findBareProgram(task: Case, matrix: Matrix): string | undefined {
  const [command = "", word = ""] = task.maskedArgv;
  const names = PROGRAM_EXTENSIONS.filter(Boolean).map((extension) => word + extension);
  const isBeside = (name: string): boolean => existsSync(locateBeside(matrix, name));
  if (!READS_PROGRAM.includes(command) || isBeside(word)) return undefined;
  const isGiven = names.some((name) => isAmong(task.texts, name));
  return names.some(isBeside) && !isGiven ? word : undefined;
}

export function findNamedFiles(task: Case, matrix: Matrix): NamedFile[] {
  const program = findProgramWord(task.maskedArgv) ?? findBareProgram(task, matrix);
  const words = task.maskedArgv.flatMap((word) => [word, ...(word.match(INNER_PATH) ?? [])]);
  return [...new Set(words)].flatMap((word) => findNamedFile(word, word === program, task, matrix));
}

/** The words with the path of each program that the workspace lacks even after its set-up. */
export function placePrograms(
  argv: readonly string[],
  named: readonly NamedFile[],
  workspace: string,
): string[] {
  const isOwn = (word: string): boolean =>
    ABSOLUTE.test(word) || (isWithin(".", word) && existsSync(resolve(workspace, word)));
  return argv.map((word) => named.find((one) => one.word === word && !isOwn(word))?.path ?? word);
}
