// Completes a command line that has no command with the `argv` of its `--config` file.
import { existsSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { type Job, suggestArgv } from "../config/job.ts";
import { settingError } from "../config/resolve-settings.ts";
import { invocationError } from "../contract/errors.ts";
import { isWithin } from "../platform/paths.ts";
import { findProgramWord } from "../run/plan/workspace-warnings.ts";
import { type CommandLine, parseCommandLine } from "./command-line.ts";
import type { Context } from "./context.ts";
import { toFlags, toWords } from "./options.ts";

/** A config file's paths start beside it, and the model's in the workspace. A program may be in either. */
function locateProgram(job: Job, cwd: string): string[] {
  const words = job.value;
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

export async function addJob({ options }: CommandLine, context: Context): Promise<CommandLine> {
  const { job, cwd } = await context.configure(toFlags(options));
  if (job) return parseCommandLine([...options.flatMap(toWords), ...locateProgram(job, cwd)]);
  const action = 'Add one, such as `run FILE`, or write argv = ["run", "FILE"] in that file.';
  throw invocationError("There is no command, and the --config file has no argv.", action);
}
