// A case's `check`: the user's own program, which scores the workspace that an attempt left.
import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import type { Environment } from "../contract/runner.ts";
import { toMilliseconds } from "../contract/setting-kinds.ts";
import { pickToolchains } from "../harness/auth/toolchains.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { sha256 } from "../platform/digest.ts";
import { BASICS, findOnPath, pickVariables } from "../platform/environment.ts";
import { expandHome } from "../platform/paths.ts";
import { blameSlip, findPathSlip } from "../platform/slips.ts";
import { unlessAborted } from "../platform/timers.ts";
import { type Captured, describeEnding } from "../process/guardian-protocol.ts";
import { withScope } from "../process/run-scope.ts";
import type { Case, Matrix } from "./matrix-file.ts";
import { digestFile } from "./workspace.ts";

const RELATIVE = /^(\.\.?|~)\//;
const SCRIPT = /\.(sh|bash|py|[cm]?[jt]s|rb|pl)$/;
/** A compiled program has a NUL within this many bytes, and a script has none. */
const HEAD_BYTES = 64;

/** Where the paths of a matrix file start. */
type Roots = Pick<Matrix, "directory" | "home">;

export interface Check {
  /** The suite's files are absolute paths here, so that none is looked up in the agent's copy. */
  argv: string[];
  timeout: string;
  digest: string;
}

export interface Checked {
  exitCode: number | null;
  output: string;
  failure?: { code: "CHECK_FAILED" | "CHECK_TIMEOUT"; reason: string };
}

function findFileBeside({ directory, home }: Roots, word: string): string | undefined {
  try {
    const path = resolve(directory, expandHome(word, home));
    return statSync(path).isFile() ? path : undefined;
  } catch {
    return undefined;
  }
}

function findProgram(task: Case, word: string, roots: Roots, env: Environment): string {
  const bare = !word.includes("/");
  const program = findFileBeside(roots, word) ?? (bare ? findOnPath(word, env) : undefined);
  if (!program) {
    const complaint = `names ${word}, which is not ${bare ? "on PATH or " : ""}a file beside the matrix file`;
    const slip = findPathSlip(resolve(roots.directory, expandHome(word, roots.home)));
    const action = slip?.fix ?? `Give its path from ${roots.directory}.`;
    throw task.section.reject("check", blameSlip(complaint, slip), action);
  }
  try {
    accessSync(program, constants.X_OK);
  } catch {
    const complaint = `names ${program}, which is not executable`;
    throw task.section.reject("check", complaint, "Run chmod +x on it.");
  }
  return program;
}

/** Refuses a script with no #! line. It works in a shell, but would fail here after a paid run. */
async function checkStart(task: Case, program: string): Promise<void> {
  const head = await Bun.file(program).slice(0, HEAD_BYTES).text();
  if (head.includes("\0") || /^#![^\r\n]*(\n|$)/.test(head)) return;
  const complaint = `names ${program}, which does not begin with a usable #! line`;
  throw task.section.reject("check", complaint, "Begin it with #!/bin/sh, and use LF line ends.");
}

/** The suite's own file that an argument means, as in `["python3", "score.py"]`, if any. */
function findSuiteFile(task: Case, word: string, roots: Roots): string | undefined {
  const [relative, script] = [RELATIVE.test(word), SCRIPT.test(word)];
  const file = relative || script ? findFileBeside(roots, word) : undefined;
  if (file || !relative || !script || /\s/.test(word)) return file;
  const complaint = `names ${word}, which is not a file beside the matrix file`;
  const action = "Correct the path, or leave out ./ if it is a file in the attempt's workspace.";
  throw task.section.reject("check", complaint, action);
}

export async function findCheck(
  task: Case,
  roots: Roots,
  env: Environment,
): Promise<Check | undefined> {
  if (!task.check) return undefined;
  const [first = "", ...rest] = task.check.words;
  const program = findProgram(task, first, roots, env);
  const ownProgram = findFileBeside(roots, first);
  if (ownProgram) await checkStart(task, program);
  const files = rest.map((word) => findSuiteFile(task, word, roots));
  // An interpreter from PATH is the machine's, and would differ between shards.
  const own = [ownProgram, ...files].flatMap((path) => path ?? []);
  const contents = await Promise.all(own.map(digestFile));
  return {
    argv: [program, ...rest.map((word, index) => files[index] ?? word)],
    timeout: task.check.timeout,
    digest: sha256(canonicalJson({ ...task.check, contents })),
  };
}

function describeFailure(captured: Captured, check: Check, late: boolean): Checked["failure"] {
  const { code, failure } = captured;
  if (code === 0) return undefined;
  if (failure && late) {
    return { code: "CHECK_TIMEOUT", reason: `The check was still running after ${check.timeout}.` };
  }
  return { code: "CHECK_FAILED", reason: `The check ${describeEnding(captured)}.` };
}

/** Runs the check contained, with a throwaway home and no credential. Undefined if interrupted. */
export function runCheck(
  check: Check,
  where: { cwd: string; env: Environment },
  variables: Record<string, string>,
  stop: AbortSignal,
): Promise<Checked | undefined> {
  return withScope(where, async ({ guardian, directory, cwd, env }) => {
    const own = {
      ...pickToolchains(env),
      ...pickVariables(env, BASICS),
      // A relative entry of PATH would find programs that the agent wrote.
      PATH: (env.PATH ?? "").split(":").filter(isAbsolute).join(":") || "/usr/bin:/bin",
      HOME: directory.temporary,
      TMPDIR: directory.temporary,
      ...variables,
    };
    const limitMs = toMilliseconds(check.timeout);
    const deadline = performance.now() + limitMs;
    const running = guardian.capture({ argv: check.argv, cwd, env: own }, limitMs);
    const captured = await unlessAborted(stop, running);
    if (!captured) return undefined;
    const failure = describeFailure(captured, check, performance.now() >= deadline);
    return { exitCode: captured.code, output: captured.output.trim(), failure };
  });
}
