// Sends a command line to help, a `cli` command or a run, and reports what that throws.
import { toProblem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { type Environment, VERSION_LINE } from "../contract/runner.ts";
import { printLines } from "../output/print.ts";
import { createRunReporter } from "../output/run-reporter.ts";
import { EventLog } from "../run/record/event-log.ts";
import { parseCommandLine, readRequestedMode } from "./command-line.ts";
import { Context } from "./context.ts";
import { deliver } from "./delivery.ts";
import { listenForInterrupts } from "./interrupts.ts";

async function route(context: Context): Promise<number> {
  if (OPENPROSE_TEST_SEAMS && context.argv[0] === "--mock-harness") {
    printLines([(await import("../harness/mock/program.ts")).answerAsMock(context.argv.slice(1))]);
    return 0;
  }
  const line = parseCommandLine(context.argv);
  const has = (name: string): boolean => line.options.some((option) => option.name === name);
  if (has("version")) {
    printLines([VERSION_LINE]);
    return 0;
  }
  if (line.target === "cli") return (await import("./operation.ts")).operate(line, context);
  if (has("help") || line.words.length === 0) {
    printLines((await import("./help.ts")).renderRunnerHelp());
    return 0;
  }
  return (await import("./run-program.ts")).runProgram(line, context);
}

function report(error: Problem, context: Context): number {
  if (context.mode !== "jsonl") context.fail(error);
  else new EventLog(createRunReporter(context.mode, {})).end({ kind: "runner.failed", error });
  return error.exitCode;
}

/** Runs one command line, and returns its exit code once its output is written. */
export async function dispatch(argv: readonly string[], env: Environment): Promise<number> {
  const context = new Context(argv, env, listenForInterrupts(), readRequestedMode(argv, env));
  const exitCode = await route(context).catch((error) => report(toProblem(error), context));
  return deliver(exitCode, context.mode);
}
