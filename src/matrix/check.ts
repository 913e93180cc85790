// A case's `check`: the user's own program, which scores the workspace that an attempt left.
import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import type { Environment } from "../contract/runner.ts";
import { milliseconds } from "../contract/setting-kinds.ts";
import { pickVariables } from "../harness/auth.ts";
import { BASICS } from "../harness/child-environment.ts";
import { findOnPath } from "../harness/discovery.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { sha256 } from "../platform/digest.ts";
import { unlessAborted } from "../platform/timers.ts";
import type { Captured } from "../process/guardian-protocol.ts";
import { withSite } from "../run/site.ts";
import type { Case } from "./matrix-file.ts";
import { fileDigest } from "./workspace.ts";

/** An argument that is meant as one of the suite's own files, as in `["python3", "score.py"]`. */
const SUITE_FILE = /^\.\.?\/|\.(sh|bash|py|[cm]?[jt]s|rb|pl)$/;

export interface Check {
  /** With absolute paths, so that nothing of it is looked up in the agent's copy. */
  argv: string[];
  timeout: string;
  digest: string;
}

export interface Checked {
  exitCode: number | null;
  output: string;
  failure?: { code: "CHECK_FAILED" | "CHECK_TIMEOUT"; reason: string };
}

function fileBeside(directory: string, word: string): string | undefined {
  try {
    const path = resolve(directory, word);
    return statSync(path).isFile() ? path : undefined;
  } catch {
    return undefined;
  }
}

function findProgram(task: Case, word: string, directory: string, env: Environment): string {
  const bare = !word.includes("/");
  const program = fileBeside(directory, word) ?? (bare ? findOnPath(word, env) : undefined);
  if (!program) {
    const complaint = `names ${word}, which is not ${bare ? "on PATH or " : ""}a file beside the matrix file`;
    throw task.section.reject("check", complaint, `Give its path from ${directory}.`);
  }
  try {
    accessSync(program, constants.X_OK);
  } catch {
    const complaint = `names ${program}, which is not executable`;
    throw task.section.reject("check", complaint, "Run chmod +x on it.");
  }
  return program;
}

export async function findCheck(
  task: Case,
  directory: string,
  env: Environment,
): Promise<Check | undefined> {
  if (!task.check) return undefined;
  const [first = "", ...rest] = task.check.words;
  const program = findProgram(task, first, directory, env);
  const files = rest.map((word) => (SUITE_FILE.test(word) && fileBeside(directory, word)) || null);
  // An interpreter from PATH is the machine's, and would differ between shards.
  const own = [fileBeside(directory, first), ...files].flatMap((path) => path ?? []);
  const contents = await Promise.all(own.map(fileDigest));
  return {
    argv: [program, ...rest.map((word, index) => files[index] ?? word)],
    timeout: task.check.timeout,
    digest: sha256(canonicalJson({ ...task.check, contents })),
  };
}

function failureOf(captured: Captured, check: Check, late: boolean): Checked["failure"] {
  const { code, signal, failure } = captured;
  if (code === 0) return undefined;
  if (failure && late) {
    return { code: "CHECK_TIMEOUT", reason: `The check was still running after ${check.timeout}.` };
  }
  const how = failure ?? (signal ? `was killed by ${signal}` : `exited with ${code}`);
  return { code: "CHECK_FAILED", reason: `The check ${how}.` };
}

/** Runs it contained, with a throwaway home and no credential. Undefined if interrupted. */
export function runCheck(
  check: Check,
  where: { cwd: string; env: Environment },
  variables: Record<string, string>,
  stop: AbortSignal,
): Promise<Checked | undefined> {
  return withSite(where, async ({ guardian, directory, cwd, env }) => {
    const own = {
      ...pickVariables(env, BASICS),
      // A relative entry would find programs that the agent wrote.
      PATH: (env.PATH ?? "").split(":").filter(isAbsolute).join(":") || "/usr/bin:/bin",
      HOME: directory.temporary,
      TMPDIR: directory.temporary,
      ...variables,
    };
    const limitMs = milliseconds(check.timeout);
    const deadline = performance.now() + limitMs;
    const running = guardian.capture({ argv: check.argv, cwd, env: own }, limitMs);
    const captured = await unlessAborted(stop, running);
    if (!captured) return undefined;
    const failure = failureOf(captured, check, performance.now() >= deadline);
    return { exitCode: captured.code, output: captured.output.trim(), failure };
  });
}
