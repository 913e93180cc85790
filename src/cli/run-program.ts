// The main job, `prose [options] COMMAND...`: reads the settings and stdin, runs,
// and prints the result.
import { fstatSync } from "node:fs";
import type { Configuration } from "../config/load-configuration.ts";
import {
  invocationError,
  problem,
  systemErrorCode,
  toProblem,
  unlessThrown,
} from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { general, shared } from "../contract/settings.ts";
import { pruneRecords } from "../history/prune.ts";
import { RunRecord } from "../history/record.ts";
import { describeChanges, describeLanding } from "../output/changes.ts";
import { LogFile } from "../output/log-file.ts";
import { createNotices } from "../output/notices.ts";
import { isTerminal, printJson, printProblem } from "../output/print.ts";
import { RunReporter } from "../output/run-reporter.ts";
import { stderr } from "../output/sink.ts";
import { escapeControls } from "../output/text.ts";
import { describeEarlierTries } from "../output/tries.ts";
import { decodeText, InputError, readStdinUpTo } from "../platform/bounded-input.ts";
import { historyDirectory } from "../platform/environment.ts";
import { executeRun, isResult } from "../run/execute.ts";
import { warnOfMissingProgram } from "../run/plan/workspace-warnings.ts";
import type { RunRequest } from "../run/request.ts";
import type { CommandLine } from "./command-line.ts";
import type { Context } from "./context.ts";
import { toFlags } from "./options.ts";
import { failIfHungUp, setReadersDeadline } from "./shutdown.ts";

const MAX_STDIN_BYTES = 1024 * 1024;
const SEEK_CUR = 1;
/** Linux's. */
const FIONREAD = 0x541b;

async function readPipedInput(interrupt: AbortSignal): Promise<string> {
  try {
    return decodeText(await readStdinUpTo(MAX_STDIN_BYTES, interrupt));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const action = error.fix ?? "Save it as a file in the workspace, and name the file instead.";
    throw invocationError(`Standard input ${error.message}.`, action, { source: "--stdin" });
  }
}

/** For a run without `--stdin`: a look at whether input is waiting, which takes none of it. */
async function watchStrayInput(): Promise<(() => Problem | undefined) | undefined> {
  const stats = fstatSync(0);
  const isFile = stats.isFile() && stats.size > 0;
  if (!isFile && !stats.isFIFO() && !stats.isSocket()) return undefined;
  const isLinux = process.platform === "linux";
  // Bun cannot tell an offset, or count waiting bytes. musl's loader answers to glibc's name as well.
  const { dlopen } = await import("bun:ffi");
  const { ioctl, lseek } = dlopen(isLinux ? "libc.so.6" : "libSystem.B.dylib", {
    ioctl: { args: ["i32", "u64", "ptr"], returns: "i32" },
    lseek: { args: ["i32", "i64", "i32"], returns: "i64" },
  }).symbols;
  // A loop such as `while read …; done < list` is part-way through its file, which is not for us.
  if (isFile && lseek(0, 0, SEEK_CUR) > 0) return undefined;
  const failure = problem("INVOCATION_INVALID", {
    reason: "There is input on stdin, which the model would never see.",
    source: "stdin",
    action: "Put --stdin before the command to send it, or add </dev/null if it is not for prose.",
  });
  return () => {
    // macOS gives the count of waiting bytes as the pipe's size.
    const waiting = Int32Array.of(isLinux ? 0 : fstatSync(0).size);
    if (isLinux && !isFile) ioctl(0, FIONREAD, waiting);
    return isFile || waiting[0] ? failure : undefined;
  };
}

async function dryRun(
  request: RunRequest,
  configuration: Configuration,
  context: Context,
): Promise<number> {
  const { checkRun, reportDryRun } = await import("../run/plan/dry-run.ts");
  const { describeDryRun } = await import("../output/reports.ts");
  const plan = await checkRun(request).catch(toProblem);
  if ("code" in plan) {
    context.fail(plan);
    return plan.exitCode;
  }
  const report = reportDryRun(plan, configuration);
  context.print(report, describeDryRun(report));
  return plan.blocked?.exitCode ?? 0;
}

/** A run whose record cannot be kept says so, and goes on. */
function openRecord(
  request: RunRequest,
): Pick<RunRequest, "record" | "recordFailure" | "warnings"> {
  const { settings, warnings = [] } = request;
  if (!settings.get(general.record)) return {};
  try {
    return { record: new RunRecord({ ...request, harness: settings.get(general.harness) }) };
  } catch (error) {
    const recordFailure = `no record can be kept in ${historyDirectory(request.env)} (${systemErrorCode(error)})`;
    const message = `This run cannot be looked at later, or undone: ${recordFailure}. Set XDG_STATE_HOME, or pass --no-record.`;
    return { recordFailure, warnings: [...warnings, { code: "NO_RECORD", message }] };
  }
}

export async function runProgram(line: CommandLine, context: Context): Promise<number> {
  const configuration = await context.configure(toFlags(line.options));
  const { settings, cwd } = configuration;
  const { env, interrupts, mode, onLibraryProgress } = context;
  const outputs = [general.logDir, general.nativeLog, general.patch, shared.sessionDir];
  if (outputs.some((row) => settings.get(row)))
    (await import("./output-paths.ts")).checkRunOutputs(configuration, env);
  const stdin = settings.get(general.stdin) ? await readPipedInput(interrupts.stop) : undefined;
  if (stdin?.trim() === "" && /^run( --?)*$/.test(line.words.join(" ")))
    throw invocationError(
      "`run` names no program, and --stdin has none.",
      "Check the command before the pipe.",
    );
  const asked = { settings, cwd, env, argv: line.words };
  const request = {
    ...asked,
    configuration,
    stdin,
    interrupts,
    warnings: [...line.warnings, ...warnOfMissingProgram(asked)],
    findStrayInput: stdin === undefined ? await watchStrayInput() : undefined,
    onLibraryProgress,
    onStart: () => setReadersDeadline(settings.get(general.timeout)),
  };
  // A dry run, or a failure before launch, never starts, yet its reader needs a deadline too.
  request.onStart();
  if (settings.get(general.dryRun)) return dryRun(request, configuration, context);

  const reporter = new RunReporter(mode, {
    progress: mode === "human" && isTerminal(2),
    verbose: settings.get(general.verbose),
    isLive: context.isLive,
    narratesOnStdout: mode === "human" && isTerminal(1),
  });
  const [logDir] = settings.paths(general.logDir, cwd);
  const log = logDir ? LogFile.createIn(logDir, settings) : undefined;
  const kept = openRecord(request);
  const logging = { logFile: log?.path, closeLog: log?.close.bind(log) };
  const listener = log?.addTo(reporter) ?? reporter;
  const ending = await executeRun({ ...request, ...kept, ...logging }, listener);
  const unkept = await kept.record?.close(ending);
  if (unkept) createNotices().warn(`The run's record is not whole. ${unkept.details?.reason}`);
  const error = isResult(ending) ? ending.error : ending;
  if (mode === "json") printJson(ending);
  if (mode === "human" && error) printProblem(error);
  if (log?.failure && log.failure !== error) printProblem(log.failure);
  if (mode === "human" && isResult(ending)) {
    for (const describe of [describeEarlierTries, describeChanges, describeLanding])
      for (const line of describe(ending)) stderr.write(`${escapeControls(line)}\n`);
  }
  // Old records that cannot be removed say nothing about this run.
  unlessThrown(() => kept.record && pruneRecords(kept.record.directory));
  return failIfHungUp(isResult(ending) ? ending.runnerExitCode : ending.exitCode);
}
