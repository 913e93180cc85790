// Makes the checks of a dry run for each pair. They may fetch the kernel and start the harness, so
// what they find is remembered, and only the first pair of a cell starts its harness.

import { RunnerError, toProblem } from "../../contract/errors.ts";
import type { Retrieval } from "../../contract/kernel.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { RawSetting, Setting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { findChosenHarness } from "../../harness/select.ts";
import { hasMeterPrice, hasOwnPrice } from "../../meter/planning.ts";
import { canonicalJson } from "../../platform/digest.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { readStandard, refuseDoubts } from "../../run/judge/doubt.ts";
import { makePlan } from "../../run/plan/checks.ts";
import { checkRun } from "../../run/plan/dry-run.ts";
import type { ReadyPlan } from "../../run/plan/plan.ts";
import { warnOfMissingProgram } from "../../run/plan/workspace-warnings.ts";
import { ATTACHED_ROWS, type RunRequest } from "../../run/request.ts";
import type { Case } from "../suite/cases.ts";
import type { Pair } from "../suite/matrix-file.ts";
import { type NamedFile, placePrograms } from "../suite/programs.ts";
import { digestBriefly, digestVariables, type Identity, serializeValues } from "./fingerprint.ts";

/** A case that sets one of these has the harness started again. */
const START_ROWS = [
  ...[general.harness, general.model, general.authProfile, general.providerUrl, general.maxCost],
  ...[general.meter, general.prices, general.sandbox, general.access],
];
const GATE_KEYS = [general.expect.key, general.reject.key, general.verify.key];
const KERNEL_ROWS = [general.kernel, general.kernelSha256];

type Place = Pick<RunRequest, "cwd" | "env" | "settings">;

/** What attempts need of a plan. Whole plans would be most of a large matrix's memory. */
export interface PairPlan extends Identity, Pick<ReadyPlan, "admitted" | "warnings"> {
  /** With the cell's own key. */
  env: Environment;
  /** Present under the sandbox. */
  bwrap: string | undefined;
  reportsCost: boolean;
  /** Why no attempt may start, where a dry run only warns. Stored outcomes stay valid. */
  refusal: Problem | undefined;
}

/** What is amiss in a case's `argv`, if it runs in this place. */
export function warnOfCase(task: Case, named: readonly NamedFile[], place: Place): Warning[] {
  const argv = placePrograms(task.maskedArgv, named, place.cwd);
  return [...task.warnings, ...warnOfMissingProgram({ argv, ...place })];
}

function toKey({ given }: Settings, rows: readonly Setting[]): string {
  return canonicalJson(
    rows.map(({ key }) => [key, given.get(key)?.directory, given.get(key)?.value]),
  );
}

/** Each row of a dataset may have gates of its own, and the checks ask only whether there are any. */
function blurGate(one: RawSetting): RawSetting {
  return GATE_KEYS.includes(one.key) && String(one.value) ? { ...one, written: true } : one;
}

export class RunChecks {
  /** What the checks found, under a key of all that they were given, and under one for each slow part. */
  readonly #found = new Map<string, PairPlan | Problem>();

  constructor(
    private readonly around: Omit<Retrieval, "settings">,
    /** The scope for pairs whose harness is already known, and whose checks start nothing. */
    private readonly scope: RunScope,
  ) {}

  async plan(pair: Pair, settings: Settings, named: NamedFile[]): Promise<PairPlan | Problem> {
    const { task, cell } = pair;
    // An empty directory stands in for a workspace that the case lacks.
    const cwd = task.workspace ?? this.scope.directory.temporary;
    const place = { cwd, env: this.around.env, settings };
    // A case's `setup` may make its program, which is then not missing.
    const warnings = task.setup ? task.warnings : warnOfCase(task, named, place);
    const values = serializeValues(settings.given.values().map(blurGate));
    const key = digestBriefly(canonicalJson([cell, values, cwd, warnings, !task.check]));
    const plan =
      this.#found.get(key) ?? (await this.#check(pair, place, warnings).catch(toProblem));
    this.#found.set(key, plan);
    if ("code" in plan && plan.code === "KERNEL_RETRIEVAL_FAILED")
      this.#found.set(toKey(settings, KERNEL_ROWS), plan);
    return plan;
  }

  #recall(key: string): PairPlan | undefined {
    const found = this.#found.get(key);
    if (found && "code" in found) throw RunnerError.from(found);
    return found;
  }

  async #check(pair: Pair, { cwd, settings }: Place, warnings: Warning[]): Promise<PairPlan> {
    const startKey = pair.cell + toKey(settings, START_ROWS);
    const keys = [startKey, toKey(settings, KERNEL_ROWS), toKey(settings, ATTACHED_ROWS)];
    const [started, fetched, attached] = keys.map((key) => this.#recall(key));
    const env = started?.env ?? applyCellKey(this.around.env, pair, settings);
    const { argv, check } = pair.task;
    const own = { env, settings, cwd, argv, warnings, isChecked: check !== undefined };
    const files = { kernel: fetched?.kernel, attachments: attached?.attachments };
    const request = { ...this.around, ...own, ...files, admitted: started?.admitted };
    const plan = await (started
      ? makePlan("dry-run", request, { ...this.scope, cwd, env })
      : checkRun(request));
    if (plan.blocked && !started) this.#found.set(startKey, plan.blocked);
    if (plan.blocked) throw RunnerError.from(plan.blocked);

    const kept = {
      harness: plan.harness,
      harnessVersion: plan.harnessVersion,
      admitted: plan.admitted,
      payer: started?.payer ?? plan.payer,
      kernel: plan.kernel,
      attachments: plan.attachments,
      variables: digestVariables(plan, own, pair.cell),
      warnings: plan.warnings,
      env,
      bwrap: plan.sandbox?.bwrap,
      reportsCost:
        started?.reportsCost ?? (hasOwnPrice(plan.pricing) || hasMeterPrice(plan, settings)),
      refusal: refuseDoubts(warnings, readStandard(settings), true),
    };
    for (const key of keys) this.#found.set(key, kept);
    return kept;
  }
}

/**
 * The environment of a cell's runs, in which the key of `key_env` takes the place of the one that
 * the auth profile would read. It never falls back on the usual key.
 */
function applyCellKey(env: Environment, { keyVariable }: Pair, settings: Settings): Environment {
  const harness = findChosenHarness(settings);
  if (!keyVariable || !harness) return env;
  const key = env[keyVariable];
  if (!key?.trim()) {
    // The error does not quote key_env, since someone may have written the key itself there.
    throw new RunnerError("HARNESS_NEEDS_AUTH", {
      reason: "The variable that key_env names is not set.",
      action: "Set it to the key of this cell. key_env holds its name, and not the key.",
    });
  }
  const chosen = settings.get(general.authProfile);
  const keyed = harness.authProfiles.filter(({ kind, needs }) => kind === "key" && needs);
  // A harness's default profile may depend on which key is set.
  for (const { id, needs: [[name = ""] = []] = [] } of keyed) {
    const own = { ...env, [name]: key };
    if (id === (chosen ?? harness.defaultAuthProfile?.(own))) return own;
  }
  const reason = "key_env needs an auth profile that takes a key.";
  const action = `Set auth_profile to one of: ${keyed.map(({ id }) => id).join(", ")}.`;
  throw settings.reject(general.authProfile, reason, action);
}
