// The `argv` of a `--config` file: the command that runs when the command line has none.
import { listRows, mapFlags, type RawSetting, type SettingsTable } from "../contract/setting.ts";
import { findLateOptions, handToProgram } from "./late-options.ts";
import { settingError } from "./resolve-settings.ts";

export type Job = RawSetting & { value: string[] };

/** A sentence for the model may be one word too, but neither starts like these nor has an option. */
const COMMAND_LINE = /^(?:prose|cli) |^run \S*[./]|\s--[a-z]/;
/** Words that the runner would answer itself, with no run. */
const FOR_THE_RUNNER = /^(?:(?:help\0)?cli|(?:run|help)\0(?:-h|--help))(?:\0|$)/;

export function suggestArgv(words: readonly string[]): string {
  return `argv = [${words.map((word) => JSON.stringify(word)).join(", ")}]`;
}

function readWords(given: RawSetting): string[] {
  const words = [given.value].flat();
  if (
    words.join("").trim() === "" ||
    words.some((word) => typeof word !== "string" || word.includes("\0"))
  )
    throw settingError(given, "must be a list of quoted words", 'Write argv = ["run", "FILE"].');
  const [first = "", ...rest] = words.map(String);
  const isLine = !Array.isArray(given.value) || (rest.length === 0 && COMMAND_LINE.test(first));
  if (!isLine && first !== "prose") return [first, ...rest];
  const meant = isLine
    ? first
        .trim()
        .replace(/^prose\s+/, "")
        .split(/\s+/)
    : rest;
  const complaint = isLine ? "is one string, and no shell splits it" : "starts with prose";
  throw settingError(given, complaint, `Write ${suggestArgv(meant)}`);
}

/** Refuses the words that would not take effect, as a command line does. */
export function readJob(given: RawSetting, table: SettingsTable): Job {
  const job = { ...given, value: readWords(given) };
  const words = job.value;
  const forward = 'or begin argv with "--" to send every word to the model.';
  if (words[0] === "--") return job;
  if (words[0]?.startsWith("-"))
    throw settingError(given, "starts with an option", `Write it as a key of the file, ${forward}`);
  if (FOR_THE_RUNNER.test(words.join("\0")))
    throw settingError(given, "is a command of the runner's", `Type it yourself, ${forward}`);
  const refused = findLateOptions(words, mapFlags(listRows(table))).filter((one) => one.isRefused);
  if (!refused[0]) return job;
  const { flag, row } = refused[0];
  const asSetting = row?.flagOnly ? "Put it on the command line" : `Set the key ${row?.key}`;
  throw settingError(
    given,
    `has --${flag}, which would go to the model and not take effect`,
    `${asSetting} or, if it is for the program, write ${suggestArgv(handToProgram(words, refused))}`,
  );
}
