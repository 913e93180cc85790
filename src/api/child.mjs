// @ts-check
// Starts the executable, reads the JSON that it prints, and stops it when the caller is done.
import { spawn } from "node:child_process";
import { toCommand } from "./command.mjs";
import { createError, refuse } from "./error.mjs";
import { findExecutable } from "./executable.mjs";

/** @import { Readable } from "node:stream" */
/** @import { Options } from "./index.mjs" */

const MAX_LAST_WORDS_CHARACTERS = 4000;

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
export async function* readOutput(output, argv, options, isLast) {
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
