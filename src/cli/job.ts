// The `argv` of a `--config` file: the command that runs when the command line has none.
import { existsSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { findLateOptions, handToProgram } from "../config/late-options.ts";
import type { Configuration } from "../config/load-configuration.ts";
import { settingError } from "../config/resolve-settings.ts";
import { invocationError } from "../contract/errors.ts";
import type { RawSetting } from "../contract/setting.ts";
import { isWithin } from "../platform/paths.ts";
import { findProgramWord } from "../run/plan/workspace-warnings.ts";
import { rowsByFlag } from "./options.ts";

/** A sentence for the model may be one word too, but neither starts like these nor has an option. */
const COMMAND_LINE = /^(?:prose|cli) |^run \S*[./]|\s--[a-z]/;
/** Words that the runner would answer itself, with no run. */
const FOR_THE_RUNNER = /^(?:(?:help\0)?cli|(?:run|help)\0(?:-h|--help))(?:\0|$)/;

function suggestArgv(words: readonly string[]): string {
  return `argv = [${words.map((word) => JSON.stringify(word)).join(", ")}]`;
}

function readWords(job: RawSetting): string[] {
  const words = [job.value].flat();
  const isWord = (word: unknown): word is string =>
    typeof word === "string" && !word.includes("\0");
  if (!words.every(isWord) || words.join("").trim() === "")
    throw settingError(job, "must be a list of quoted words", 'Write argv = ["run", "FILE"].');
  const [first = "", ...rest] = words;
  if (!Array.isArray(job.value) || (rest.length === 0 && COMMAND_LINE.test(first))) {
    const line = first.trim().replace(/^prose\s+/, "");
    const action = `Write ${suggestArgv(line.split(/\s+/))}`;
    throw settingError(job, "is one string, and no shell splits it", action);
  }
  if (first === "prose") throw settingError(job, "starts with prose", `Write ${suggestArgv(rest)}`);
  return words;
}

/** Refuses the words that would not take effect, as a command line does. */
export function checkJob(job: RawSetting): void {
  const words = readWords(job);
  const forward = 'or begin argv with "--" to send every word to the model.';
  if (words[0] === "--") return;
  if (words[0]?.startsWith("-"))
    throw settingError(job, "starts with an option", `Write it as a key of the file, ${forward}`);
  if (FOR_THE_RUNNER.test(words.join("\0")))
    throw settingError(job, "is a command of the runner's", `Type it yourself, ${forward}`);
  const refused = findLateOptions(words, rowsByFlag).filter((one) => one.isRefused);
  if (!refused[0]) return;
  const { flag, row } = refused[0];
  const asSetting = row?.flagOnly ? "Put it on the command line" : `Set the key ${row?.key}`;
  throw settingError(
    job,
    `has --${flag}, which would go to the model and not take effect`,
    `${asSetting} or, if it is for the program, write ${suggestArgv(handToProgram(words, refused))}`,
  );
}

/** A config file's paths start beside it, and the model's in the workspace. A program may be in either. */
export function readJobWords({ job, cwd }: Configuration): string[] {
  if (!job) {
    const action = 'Add one, such as `run FILE`, or write argv = ["run", "FILE"] in that file.';
    throw invocationError("There is no command, and the --config file has no argv.", action);
  }
  const words = readWords(job);
  const program = findProgramWord(words) ?? "";
  const directory = realpathSync(job.directory ?? cwd);
  const [beside, inWorkspace] = [resolve(directory, program), resolve(cwd, program)];
  if (!program || !existsSync(beside)) return words;
  const named = (path: string): string[] => words.with(words.indexOf(program), path);
  const forModel = named(isWithin(cwd, beside) ? relative(cwd, beside) : beside);
  if (!existsSync(inWorkspace)) return forModel;
  if (realpathSync(inWorkspace) === realpathSync(beside)) return words;
  throw settingError(
    job,
    `names ${program}, which is both beside this file and in the workspace`,
    `For the first, write ${suggestArgv(forModel)}. For the second, ${suggestArgv(named(relative(directory, inWorkspace)))}.`,
  );
}
