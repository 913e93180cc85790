// Checks every pair before any money is spent, and notes all that its outcomes will depend on.
// It reads the workspaces and the files of the commands, and makes a dry run's checks.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { interrupted, messageOf, type RunnerError } from "../../contract/errors.ts";
import type { Library, Retrieval } from "../../contract/kernel.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import type { Environment, Interrupts } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { createKeyHider } from "../../harness/auth/route.ts";
import { sha256 } from "../../platform/digest.ts";
import { pickVariables } from "../../platform/environment.ts";
import { isWithin } from "../../platform/paths.ts";
import { type RunScope, withScope } from "../../process/run-scope.ts";
import { hasGates } from "../../run/request.ts";
import { digestFile, digestWorkspace, listWorkspace } from "../../workspace/copy.ts";
import { walkMatches } from "../../workspace/glob.ts";
import { directoryError } from "../directory.ts";
import type { PairRecord } from "../formats.ts";
import { noteStep } from "../garbage.ts";
import { countChecks } from "../progress.ts";
import { type Case, NO_WORKSPACE } from "../suite/cases.ts";
import { CommandFinder } from "../suite/commands.ts";
import type { Matrix, Pair } from "../suite/matrix-file.ts";
import { findNamedFiles } from "../suite/programs.ts";
import { buildPairRecord, type CaseFiles, digestWithoutSuite } from "./fingerprint.ts";
import { type PairPlan, RunChecks } from "./run-checks.ts";

export interface Surroundings extends Omit<Retrieval, "settings"> {
  /** The results directory, with symlinks resolved. It may not exist yet. */
  out: string;
  /** Whether stderr is a terminal that can redraw. */
  live: boolean;
}

export interface ReadyPair extends Pair {
  blocked?: undefined;
  plan: PairPlan;
  files: CaseFiles;
  record: PairRecord;
}

export type ExaminedPair = ReadyPair | (Pair & { blocked: Problem });

/** Of the small files in all workspaces together. */
const MAX_HELD_BYTES = 32 * 1024 * 1024;

const NO_SOURCE: CaseFiles["source"] = {
  workspace: { root: NO_WORKSPACE, entries: [{ kind: "directory", path: ".", empty: true }] },
  digest: "",
};

/** A line that says only that a case needs no score. */
const UNSCORED_LINE = /^[ \t]*scored[ \t]*=[ \t]*false\b.*\r?\n?/gm;

function requireScoring({ section, check, isScored }: Case, settings: Settings): void {
  if (check || hasGates(settings) || !isScored) return;
  throw section.reject(
    "check",
    "is missing, and the case has no gate, so every run that finishes would pass",
    "Add check, expect, verify or answer_schema. Or add scored = false to the case or to [defaults], which keeps its stored outcomes.",
  );
}

function findLastEdit(root: string): number {
  const stats = statSync(root);
  const below = stats.isDirectory() ? [...walkMatches({ root }, "**")] : [];
  const times = below.map((one) => (one && "stats" in one ? Number(one.stats.mtimeMs) : 0));
  return times.reduce((last, time) => Math.max(last, time), stats.mtimeMs);
}

/** Examines pairs, and remembers the files that they share. */
class Preflight {
  /** Keyed by message, so that each is given once. */
  readonly warnings = new Map<string, Warning>();
  readonly #sources = new Map<string, Promise<CaseFiles["source"]>>();
  readonly #cases = new Map<Case, Promise<CaseFiles>>();
  readonly #edits = new Map<string, number>();
  readonly #libraries = new Map<Library, string>();
  readonly #room = { bytes: MAX_HELD_BYTES };
  readonly #commands: CommandFinder;
  readonly #runs: RunChecks;

  constructor(
    private readonly matrix: Matrix,
    private readonly around: Surroundings,
    scope: RunScope,
  ) {
    this.#commands = new CommandFinder(matrix, around.env, around.out);
    this.#runs = new RunChecks(around, scope);
  }

  async examine(pair: Pair): Promise<ExaminedPair> {
    const { task } = pair;
    const files = await this.#cases.getOrInsertComputed(task, () => this.#readCase(task));
    const settings = pair.settings();
    requireScoring(task, settings);
    const plan = await this.#runs.plan(pair, settings, files.named);
    if ("code" in plan) return Object.assign(pair, { blocked: plan });
    this.#warn(pair.cell, plan.warnings);
    if (plan.bwrap) refuseExposedKey(task, plan, settings);
    const { library } = plan.kernel;
    const digest = (one: Library): string => digestWithoutSuite(one, this.matrix);
    const libraryDigest = library && this.#libraries.getOrInsertComputed(library, digest);
    const record = buildPairRecord(pair, settings, plan, files, libraryDigest);
    return Object.assign(pair, { plan, files, record });
  }

  #warn(subject: string, warnings: readonly Warning[]): void {
    for (const { code, message: own } of warnings) {
      // A file is left out for every cell alike, and the message names a flag, which a matrix lacks.
      const isLeftOut = code === "FILE_LEFT_OUT";
      const message = isLeftOut
        ? `${own} In a matrix file, an option is a key.`
        : `${subject}: ${own}`;
      this.warnings.set(message, { code, message });
    }
  }

  async #readCase(task: Case): Promise<CaseFiles> {
    // A step for each pair would spend a third of the time in the collector.
    noteStep();
    const { workspace } = task;
    const source = workspace
      ? await this.#sources.getOrInsertComputed(workspace, () => this.#readSource(workspace, task))
      : NO_SOURCE;
    const setup = await this.#commands.find(task, "setup");
    const check = await this.#commands.find(task, "check");
    this.#warn(`Case ${task.name}`, this.#commands.warn(task, setup, check));
    const named = findNamedFiles(task, this.matrix);
    let [digest, editedAt] = ["", 0];
    for (const { path } of named) {
      digest += await this.#commands.digest(task, "argv", path, this.matrix.hidden);
      editedAt = Math.max(editedAt, this.#edits.getOrInsertComputed(path, findLastEdit));
    }
    return { source, setup, check, named, program: digest ? { digest, editedAt } : undefined };
  }

  async #readSource(root: string, { section }: Case): Promise<CaseFiles["source"]> {
    const { out, interrupts } = this.around;
    const own = join(this.matrix.directory, this.matrix.title);
    if (root === out || isWithin(`${out}/attempts`, root))
      throw directoryError(`The results would overwrite the workspace ${root}.`);
    try {
      const workspace = listWorkspace(root, out, this.matrix.hidden);
      // The matrix file may lie in the workspace, and `scored = false` must outdate no run.
      const digestOne = async (path: string, bytes?: Buffer): Promise<string> =>
        path === own
          ? sha256(Buffer.from(readFileSync(path, "latin1").replace(UNSCORED_LINE, ""), "latin1"))
          : digestFile(path, bytes);
      const digest = await digestWorkspace(workspace, interrupts.stop, digestOne, this.#room);
      return { workspace, digest };
    } catch (error) {
      const action = "Remove or repair what it names.";
      throw section.reject("workspace", `cannot be copied: ${messageOf(error)}`, action);
    }
  }
}

export function cancellationError({ stop }: Interrupts): RunnerError {
  return interrupted(stop, "Repeat the command to finish the rest.");
}

/** Throws for a fault in a workspace, a set-up or a check. */
export function preflight(
  pairs: readonly Pair[],
  matrix: Matrix,
  around: Surroundings,
): Promise<{ selected: ExaminedPair[]; warnings: Warning[] }> {
  return withScope({ cwd: matrix.directory, env: around.env }, async (scope) => {
    const checks = new Preflight(matrix, around, scope);
    const selected: ExaminedPair[] = [];
    for await (const pair of countChecks(pairs, around.live)) {
      selected.push(await checks.examine(pair));
      if (around.interrupts.stop.aborted) throw cancellationError(around.interrupts);
    }
    return { selected, warnings: [...checks.warnings.values()] };
  });
}

/** The variables of a case's `check_env`. */
export function pickCheckEnv({ check }: Case, env: Environment): Record<string, string> {
  const asked = check?.env ?? [];
  return Array.isArray(asked) ? pickVariables(env, asked) : asked;
}

/** Refuses a `check_env` that gives the key to a confined check, which runs the agent's code. */
function refuseExposedKey(task: Case, plan: PairPlan, settings: Settings): void {
  if (!task.check?.env) return;
  const hideKey = createKeyHider(plan.payer, settings, plan.env);
  for (const [name, value] of Object.entries(pickCheckEnv(task, plan.env))) {
    if (hideKey(value) === value) continue;
    const complaint = `passes ${name}, which holds the key that the sandbox must keep from the agent's code`;
    const action = "Take it out, or give the check a key of its own.";
    throw task.section.reject("check_env", complaint, action);
  }
}
