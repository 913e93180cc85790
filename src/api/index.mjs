// @ts-check
// The library for Node and Bun: it starts the executable, reads the JSON that it prints, and stops it
// when the caller is done. It is plain JavaScript, so that every kind of install has it with no build.
// index.d.mts describes it.
import { execFile, spawn } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { PROBLEMS } from "../../build/npm/contract.mjs";
import { toCommand } from "./command.mjs";
import { createError, ProseError, refuse } from "./error.mjs";

/** @import { Readable } from "node:stream" */
/** @import { DryRunReport, Options, Problem, RunEvent, RunResult } from "./index.mjs" */
/** @typedef {RunResult | DryRunReport | Problem} Ending */

export { ProseError };

const MAX_LAST_WORDS_CHARACTERS = 4000;
/** Where a release's archive, an npm install and a built checkout have it. */
const PLACES = ["prose", "dist/npm/prose", "dist/prose"];
const ADVICE = "Install the package again, or name a prose with the option executable.";

/** @type {(path: string) => string} */
const inPackage = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** `promisify` would load node:util, which costs Bun 3 ms. @returns {Promise<string>} */
function compile() {
  return new Promise((resolve, reject) =>
    execFile(process.execPath, [inPackage("build/npm/first-run.mjs")], (error, path, complaint) =>
      error ? reject(new Error(complaint.trim() || error.message)) : resolve(path.trimEnd()),
    ),
  );
}

/** @returns {Promise<string>} */
async function locate() {
  // In a bundle, these places would be somebody else's files.
  if (!existsSync(inPackage("build/npm/contract.mjs")))
    throw new Error("The library has been bundled, and cannot find its executable.");
  const built = PLACES.map(inPackage).find((path) => existsSync(path) && statSync(path).isFile());
  return built ?? compile();
}

/** @type {Promise<string> | undefined} */
let found;

/** @returns {Promise<string>} */
function findExecutable() {
  found ??= locate().catch((error) => {
    found = undefined;
    throw createError("HOST_FAILED", error.message, ADVICE);
  });
  return found;
}

/** @type {(signal: AbortSignal) => Error} */
const describeAbort = ({ reason }) =>
  Object.assign(createError("CANCELLED", "The signal was aborted."), { cause: reason });

/** @type {(executable: string, error: unknown) => Error} */
const describeFailedStart = (executable, error) =>
  createError(
    "HOST_FAILED",
    `${executable} cannot be started: ${error}`,
    /E2BIG/.test(`${error}`) ? "Give long text as the option input." : "Check its path and mode.",
  );

/**
 * Only whole lines. `readline` would read ahead of a slow loop.
 * @param {Readable} output @returns {AsyncGenerator<string>}
 */
async function* readLines(output) {
  let start = "";
  for await (const chunk of output.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    const [first, ...more] = String(chunk).split("\n");
    const lines = [start + first, ...more];
    start = lines.pop() ?? "";
    yield* lines;
  }
}

/**
 * Yields each object that the executable prints, and ends only once it has exited. Throws if none of
 * them `isLast`.
 * @template Line
 * @param {"json" | "jsonl"} output @param {readonly string[]} argv @param {Options} options
 * @param {(line: Line) => boolean} isLast @returns {AsyncGenerator<Line, void, undefined>}
 */
async function* readOutput(output, argv, options, isLast) {
  const { env = process.env, input, signal, executable: named, ...settings } = options;
  const { args, variables } = toCommand(argv, settings);
  const hasInput = input !== undefined;
  if (hasInput && typeof input !== "string" && !(input instanceof Uint8Array))
    throw refuse("The option input must be text.", "Give a string, or its bytes.");
  const executable = named ?? (await findExecutable());
  if (signal?.aborted) throw describeAbort(signal);
  let child;
  try {
    child = spawn(executable, [`--output=${output}`, ...(hasInput ? ["--stdin"] : []), ...args], {
      env: { ...env, ...variables },
      stdio: [hasInput ? "pipe" : "ignore", "pipe", "pipe"],
    });
  } catch (error) {
    throw describeFailedStart(executable, error);
  }
  const { stdin, stdout, stderr, pid } = child;
  if (!pid || !stdout || !stderr)
    throw describeFailedStart(executable, await new Promise((end) => child.once("error", end)));
  const closed = new Promise((end) => child.once("close", (code, name) => end(name ?? code)));
  let lastWords = "";
  stderr.setEncoding("utf8").on("data", (text) => {
    lastWords = (lastWords + text).slice(-MAX_LAST_WORDS_CHARACTERS);
  });
  // A run that is refused exits with its input unread.
  stdin?.on("error", () => {}).end(input);
  // A second signal would cut the harness's grace period short.
  const stop = () => child.killed || child.kill("SIGTERM");
  try {
    signal?.addEventListener("abort", stop);
    let hasEnded = false;
    for await (const text of readLines(stdout)) {
      // A wrapper that is named as the executable may print lines of its own.
      if (!text.startsWith("{")) continue;
      const line = JSON.parse(text);
      hasEnded ||= isLast(line);
      yield line;
    }
    const reason = `${executable} ended (${await closed}) with no result. ${lastWords}`.trim();
    if (!hasEnded)
      throw signal?.aborted ? describeAbort(signal) : createError("HOST_FAILED", reason);
  } finally {
    stop();
    stdout.resume();
    await closed;
    signal?.removeEventListener("abort", stop);
  }
}

/** @param {RunResult} result @returns {RunResult} */
function requireSuccess(result) {
  if (result.runnerExitCode === 0) return result;
  // A fixed image's envelope reports a failure with no error.
  throw new ProseError(result.error ?? PROBLEMS.AGENT_REPORTED_FAILURE, result);
}

/** @param {readonly string[]} argv @param {Options} options @returns {Promise<RunResult | DryRunReport>} */
export async function run(argv, options = {}) {
  const isLast = (/** @type {Ending} */ line) => `${line.schema}`.startsWith("openprose.runner-");
  /** @type {Ending} */
  let ending = PROBLEMS.HOST_FAILED;
  for await (const line of readOutput("json", argv, options, isLast))
    if (isLast(line)) ending = line;
  if (ending.schema === "openprose.runner-error/1") throw new ProseError(ending);
  if (ending.schema === "openprose.runner-result/1") return requireSuccess(ending);
  if (ending.blockingError) throw new ProseError(ending.blockingError);
  return ending;
}

/** @type {typeof import("./index.mjs").stream} */
export async function* stream(argv, options = {}) {
  if ("dryRun" in options && options.dryRun)
    throw refuse("A dry run has no events.", "Give dryRun to run, and not to stream.");
  const isLast = (/** @type {RunEvent} */ { type }) =>
    type === "runner.completed" || type === "runner.failed";
  for await (const event of readOutput("jsonl", argv, options, isLast)) {
    yield event;
    if (event.type === "runner.completed") requireSuccess(event.payload.result);
    if (event.type === "runner.failed")
      throw new ProseError(event.payload.error, event.payload.result);
  }
}
