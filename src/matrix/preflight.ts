// Checks every pair before any money is spent, and notes all that its outcomes will depend on.
import { join, relative } from "node:path";
import { type Attachments, NO_ATTACHMENTS } from "../contract/attachments.ts";
import { interrupted, messageOf, type RunnerError, toProblem } from "../contract/errors.ts";
import type { Kernel, Library, Retrieval } from "../contract/kernel.ts";
import type { Problem, Warning } from "../contract/result.ts";
import type { Environment, Interrupts } from "../contract/runner.ts";
import { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { digestLibrary } from "../kernel/library.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { sha256 } from "../platform/digest.ts";
import { isWithin } from "../platform/paths.ts";
import { checkRun } from "../run/plan/dry-run.ts";
import { willPrice } from "../run/plan/metering.ts";
import type { ReadyPlan } from "../run/plan/plan.ts";
import { warnOfMissingProgram } from "../run/plan/program.ts";
import { type Check, findCheck } from "./check.ts";
import { directoryError } from "./directory.ts";
import type { PairRecord } from "./formats.ts";
import type { Case, Matrix } from "./matrix-file.ts";
import type { Pair } from "./pairs.ts";
import { digestWorkspace, listWorkspace, type Workspace } from "./workspace.ts";

export interface Surroundings extends Omit<Retrieval, "settings"> {
  /** The results directory, with symlinks resolved. It may not exist yet. */
  out: string;
}

interface Source {
  workspace: Workspace;
  digest: string;
}

export interface ReadyPair extends Pair {
  blocked?: undefined;
  plan: ReadyPlan;
  workspace: Workspace;
  check: Check | undefined;
  record: PairRecord;
  reportsCost: boolean;
}

export interface BlockedPair extends Pair {
  blocked: Problem;
}

/** What is amiss in a case's `argv`, if it runs in `cwd`. */
export function warnOfCase({ argv, warnings }: Case, cwd: string, env: Environment): Warning[] {
  return [...warnings, ...warnOfMissingProgram(argv, cwd, env)];
}

function omitSettings(settings: Settings, rows: readonly { key: string }[]): Settings {
  const given = [...settings.given].filter(([key]) => !rows.some((row) => row.key === key));
  return new Settings(new Map(given), settings.inapplicable);
}

function serializeValues({ given }: Settings): string {
  const values = [...given].map(([key, { written, value }]) => [key, written ?? value]);
  return canonicalJson(Object.fromEntries(values));
}

async function memoize<Key, Value>(
  memory: Map<Key, Value>,
  key: Key,
  find: () => Promise<Value>,
): Promise<Value> {
  const value = memory.get(key) ?? (await find());
  memory.set(key, value);
  return value;
}

async function readSource(
  { workspace: root, section }: Case,
  { out, interrupts }: Surroundings,
): Promise<Source> {
  if (root === out || isWithin(`${out}/attempts`, root)) {
    throw directoryError(`The results would overwrite the workspace ${root}.`);
  }
  try {
    const workspace = listWorkspace(root, out);
    return { workspace, digest: await digestWorkspace(workspace, interrupts.stop) };
  } catch (error) {
    const action = "Remove or repair what it names.";
    throw section.reject("workspace", `cannot be copied: ${messageOf(error)}`, action);
  }
}

/** A matrix file may lie beside its SKILL.md, and raising `repeat` in it must outdate nothing. */
function digestWithoutMatrix({ directory, files }: Library, matrix: Matrix): string {
  const own = relative(directory, join(matrix.directory, matrix.title));
  return digestLibrary(files.filter(({ path }) => path !== own));
}

/** By content, and without the places of the skills, which differ between machines. */
function serializeAttachments({ skills, ...rest }: Attachments): string {
  return canonicalJson({ ...rest, skills: skills.map(({ library }) => library.sha256) });
}

function buildPairRecord(
  pair: Pair,
  plan: ReadyPlan,
  source: Source,
  check?: Check,
  library?: string,
): PairRecord {
  const { harnessVersion, kernel, payer } = plan;
  const settings = pair.settings();
  const unfingerprinted = Object.values(general).filter(({ policy }) => policy.matrix !== "file");
  const libraryFreeParts = {
    argv: canonicalJson(pair.task.argv),
    settings: serializeValues(omitSettings(settings, unfingerprinted)),
    workspace: source.digest,
    check: check?.digest ?? "",
    kernel: kernel.sha256 + kernel.image.sha256,
    harnessVersion: harnessVersion ?? "",
    ...(plan.attachments !== NO_ATTACHMENTS && {
      attachments: serializeAttachments(plan.attachments),
    }),
  };
  const parts = { ...libraryFreeParts, ...(library && { library }) };
  const digests = Object.entries(parts).map(([name, text]) => [
    name,
    Bun.hash.xxHash3(text).toString(36),
  ]);
  // The route is in the fingerprint, so that a rehearsal is not reused for the real run. It is
  // not among the digests, since shards may reach a model by different routes.
  const route = [payer.profile.id, payer.providerUrl];
  return {
    case: pair.case,
    cell: pair.cell,
    harness: plan.harness.id,
    harnessVersion,
    model: settings.get(general.model) ?? null,
    digests: Object.fromEntries(digests),
    fingerprint: sha256(canonicalJson({ parts, route })),
    fingerprintWithoutLibrary: library && sha256(canonicalJson({ parts: libraryFreeParts, route })),
  };
}

/** Examines pairs, and remembers the workspaces, checks, kernels and plans that they share. */
class Preflight {
  readonly #sources = new Map<string, Source>();
  readonly #checks = new Map<Case, Check | undefined>();
  readonly #kernels = new Map<string, Kernel>();
  readonly #libraries = new Map<Library, string>();
  readonly #kernelFaults = new Map<string, Problem>();
  readonly #acceptedSettings = new Set<string>();
  readonly #plans = new Map<string, ReadyPlan | Problem>();

  constructor(
    private readonly matrix: Matrix,
    private readonly around: Surroundings,
  ) {}

  async examine(pair: Pair): Promise<ReadyPair | BlockedPair> {
    const { task } = pair;
    const { around, matrix } = this;
    const source = await memoize(this.#sources, task.workspace, () => readSource(task, around));
    const check = await memoize(this.#checks, task, () => findCheck(task, matrix, around.env));
    const settings = omitSettings(pair.settings(), [general.expect, general.nativeLog]);
    const warnings = warnOfCase(task, task.workspace, around.env);
    const key = canonicalJson([
      serializeValues(settings),
      task.workspace,
      toKernelKey(settings),
      warnings,
    ]);
    const plan = await memoize(this.#plans, key, () => this.#plan(settings, task, warnings));
    if ("code" in plan) return { ...pair, blocked: plan };
    const { library } = plan.kernel;
    const digest =
      library &&
      (await memoize(this.#libraries, library, async () => digestWithoutMatrix(library, matrix)));
    const record = buildPairRecord(pair, plan, source, check, digest);
    const reportsCost = plan.harness.counts.includes("cost") || (await willPrice(plan, settings));
    return { ...pair, plan, workspace: source.workspace, check, record, reportsCost };
  }

  async #plan(
    settings: Settings,
    { argv, workspace: cwd }: Case,
    warnings: Warning[],
  ): Promise<ReadyPlan | Problem> {
    const { interrupts } = this.around;
    if (interrupts.stop.aborted) throw cancellationError(interrupts);
    const key = toKernelKey(settings);
    const kernel = this.#kernels.get(key);
    const skipHandshake = this.#acceptedSettings.has(serializeValues(settings));
    const request = { ...this.around, settings, cwd, argv, warnings, kernel, skipHandshake };
    const plan = this.#kernelFaults.get(key) ?? (await checkRun(request).catch(toProblem));
    if ("code" in plan) {
      if (plan.code === "KERNEL_RETRIEVAL_FAILED") this.#kernelFaults.set(key, plan);
      return plan;
    }
    if (plan.blocked) return plan.blocked;
    this.#acceptedSettings.add(serializeValues(settings));
    this.#kernels.set(key, plan.kernel);
    return plan;
  }
}

function toKernelKey(settings: Settings): string {
  const given = settings.given.get(general.kernel.key);
  return canonicalJson([given?.directory, given?.value, settings.get(general.kernelSha256)]);
}

export function cancellationError({ stop }: Interrupts): RunnerError {
  return interrupted(stop, "Repeat the command to finish the rest.");
}

/** Throws for a fault in a workspace or a check. */
export async function preflight(
  pairs: readonly Pair[],
  matrix: Matrix,
  around: Surroundings,
): Promise<(ReadyPair | BlockedPair)[]> {
  const checks = new Preflight(matrix, around);
  const examined: (ReadyPair | BlockedPair)[] = [];
  for (const pair of pairs) examined.push(await checks.examine(pair));
  if (around.interrupts.stop.aborted) throw cancellationError(around.interrupts);
  return examined;
}
