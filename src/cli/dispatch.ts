// Sends a command line to help, to a `cli` command or to a run, and turns any failure into its exit code.
import { invocationError, toProblem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { type Environment, VERSION_LINE } from "../contract/runner.ts";
import { general } from "../contract/settings.ts";
import { chooseColor, printLines } from "../output/print.ts";
import { RunReporter } from "../output/run-reporter.ts";
import { stderr, stdout } from "../output/sink.ts";
import { EventLog } from "../run/record/event-log.ts";
import { type CommandLine, parseCommandLine, readRequestedMode } from "./command-line.ts";
import { Context } from "./context.ts";
import { toFlags, toWords } from "./options.ts";
import { deliver, listenForInterrupts } from "./shutdown.ts";

/** `help` is the kernel's command, but only a harness can answer it. */
async function needsOurHelp(line: CommandLine, context: Context): Promise<boolean> {
  if (line.target !== "model" || line.words[0] !== "help") return false;
  const { settings } = await context.configure(toFlags(line.options));
  return settings.get(general.harness) === general.harness.fallback;
}

async function route(context: Context): Promise<number> {
  if (OPENPROSE_TEST_SEAMS && context.argv[0] === "--mock-harness") {
    printLines([(await import("../harness/mock/index.ts")).answerAsMock(context.argv.slice(1))]);
    return 0;
  }
  let line = parseCommandLine(context.argv);
  const has = (name: string): boolean => line.options.some((option) => option.name === name);
  if (has("version")) {
    printLines([VERSION_LINE]);
    return 0;
  }
  if (line.target === "cli") return (await import("./subcommand.ts")).runSubcommand(line, context);
  if (has("help") || context.argv.length === 0 || (await needsOurHelp(line, context))) {
    const { renderFullHelp, renderShortHelp } = await import("./help.ts");
    printLines(has("verbose") ? renderFullHelp() : renderShortHelp());
    return 0;
  }
  if (line.words.length === 0 && has("config")) {
    const configuration = await context.configure(toFlags(line.options));
    const words = (await import("./job.ts")).readJobWords(configuration);
    line = parseCommandLine([...line.options.flatMap(toWords), ...words]);
  }
  if (line.words.every((word) => line.target === "model" && word.trim() === "")) {
    const action = "Add one, such as `run FILE`; `prose --help` lists them.";
    throw invocationError("There is no command.", action, { suggestedArgv: ["--help"] });
  }
  const runsFile = line.words[0] === "run" && /[./]/.test(line.words[1] ?? "");
  if (line.target === "model" && !runsFile)
    await (await import("./mistyped-command.ts")).refuseMistypedCommand(line, context.argv);
  return (await import("./run-program.ts")).runProgram(line, context);
}

function report(error: Problem, context: Context): number {
  if (context.mode !== "jsonl") context.fail(error);
  else new EventLog(new RunReporter(context.mode)).end({ kind: "runner.failed", error });
  return error.exitCode;
}

/** Runs one command line, and returns its exit code once its output is written. */
export async function dispatch(argv: readonly string[], env: Environment): Promise<number> {
  if (env.GITHUB_ACTIONS) {
    const { createWorkflowCommandFilter } = await import("../output/workflow-commands.ts");
    for (const sink of [stdout, stderr]) sink.filterUnlessFile(createWorkflowCommandFilter());
  }
  chooseColor(env, argv.includes("--no-color") ? false : undefined);
  const context = new Context(argv, env, listenForInterrupts(), readRequestedMode(argv, env));
  const exitCode = await route(context).catch((error) => report(toProblem(error), context));
  return deliver(exitCode, context.mode);
}
