// Makes the checks of a dry run for each pair. They may fetch the kernel and start the harness, so
// what they find is remembered, and only the first pair of a cell starts its harness.

import type { Attachments } from "../../contract/attachments.ts";
import { RunnerError, toProblem } from "../../contract/errors.ts";
import type { Kernel, Retrieval } from "../../contract/kernel.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Setting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import type { Admitted } from "../../harness/install/versions.ts";
import { findChosenHarness } from "../../harness/select.ts";
import { hasMeterPrice, hasOwnPrice } from "../../meter/planning.ts";
import { canonicalJson } from "../../platform/digest.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { readStandard, refuseDoubts } from "../../run/judge/doubt.ts";
import { makePlan } from "../../run/plan/checks.ts";
import { checkRun } from "../../run/plan/dry-run.ts";
import { warnOfMissingProgram } from "../../run/plan/workspace-warnings.ts";
import { ATTACHED_ROWS, type RunRequest } from "../../run/request.ts";
import type { Case } from "../suite/cases.ts";
import { type NamedFile, placePrograms } from "../suite/programs.ts";
import { digestBriefly, type Identity, serializeValues } from "./fingerprint.ts";
import type { Pair } from "./pairs.ts";

/** A case that sets one of these has the harness started again. */
const START_ROWS = [
  ...[general.harness, general.model, general.authProfile, general.providerUrl, general.maxCost],
  ...[general.meter, general.prices, general.sandbox, general.access],
];
const GATE_KEYS = [general.expect.key, general.reject.key, general.verify.key];
const KERNEL_ROWS = [general.kernel, general.kernelSha256];

/** What attempts need of a plan. Whole plans would be most of a large matrix's memory. */
export interface PairPlan extends Identity {
  /** With the cell's own key. */
  env: Environment;
  /** Present under the sandbox. */
  bwrap: string | undefined;
  reportsCost: boolean;
  /** Why no attempt may start, where a dry run only warns. Stored outcomes stay valid. */
  refusal: Problem | undefined;
}

interface Started extends Pick<PairPlan, "env" | "payer" | "reportsCost"> {
  admitted: Admitted;
}

/** What is amiss in a case's `argv`, if it runs in this place. */
export function warnOfCase(
  { maskedArgv, warnings }: Case,
  named: readonly NamedFile[],
  place: Pick<RunRequest, "cwd" | "env" | "settings">,
): Warning[] {
  const argv = placePrograms(maskedArgv, named, place.cwd);
  return [...warnings, ...warnOfMissingProgram({ argv, ...place })];
}

function toKey({ given }: Settings, rows: readonly Setting[]): string {
  const values = rows.map(({ key }) => given.get(key));
  return canonicalJson(values.map((one) => one && [one.directory, one.value]));
}

export class RunChecks {
  readonly #started = new Map<string, Started | Problem>();
  readonly #kernels = new Map<string, Kernel | Problem>();
  readonly #attachments = new Map<string, Attachments>();
  readonly #plans = new Map<string, PairPlan | Problem>();

  constructor(
    private readonly around: Omit<Retrieval, "settings">,
    /** The scope for pairs whose harness is already known, and whose checks start nothing. */
    private readonly scope: RunScope,
    private readonly warn: (pair: Pair, warnings: readonly Warning[]) => void,
  ) {}

  async plan(
    pair: Pair,
    settings: Settings,
    named: readonly NamedFile[],
  ): Promise<PairPlan | Problem> {
    const { task, cell } = pair;
    const { env } = this.around;
    // A case's `setup` may make its program, which is then not missing.
    const warnings = task.setup
      ? task.warnings
      : warnOfCase(task, named, { cwd: this.#locate(task), env, settings });
    // Each row of a dataset may have gates of its own, and the checks ask only whether there are any.
    const values = serializeValues(
      settings.given
        .values()
        .map((one) =>
          GATE_KEYS.includes(one.key) && String(one.value) ? { ...one, written: true } : one,
        ),
    );
    const key = digestBriefly(canonicalJson([cell, values, task.workspace, warnings, !task.check]));
    const plan =
      this.#plans.get(key) ?? (await this.#check(pair, settings, warnings).catch(toProblem));
    this.#plans.set(key, plan);
    if ("code" in plan && plan.code === "KERNEL_RETRIEVAL_FAILED")
      this.#kernels.set(toKey(settings, KERNEL_ROWS), plan);
    return plan;
  }

  /** An empty directory stands in for a workspace that the case lacks. */
  #locate({ workspace }: Case): string {
    return workspace ?? this.scope.directory.temporary;
  }

  async #check(pair: Pair, settings: Settings, warnings: Warning[]): Promise<PairPlan | Problem> {
    const startKey = pair.cell + toKey(settings, START_ROWS);
    const [kernelKey, attachedKey] = [toKey(settings, KERNEL_ROWS), toKey(settings, ATTACHED_ROWS)];
    const [known, kernel] = [this.#started.get(startKey), this.#kernels.get(kernelKey)];
    if (known && "code" in known) return known;
    if (kernel && "code" in kernel) return kernel;

    const { argv, check } = pair.task;
    const cwd = this.#locate(pair.task);
    const env = known?.env ?? applyCellKey(this.around.env, pair.keyVariable, settings);
    const remembered = {
      kernel,
      attachments: this.#attachments.get(attachedKey),
      admitted: known?.admitted,
    };
    const own = { env, settings, cwd, argv, warnings, isChecked: check !== undefined };
    const request = { ...this.around, ...remembered, ...own };
    const plan = await (known
      ? makePlan("dry-run", request, { ...this.scope, cwd, env })
      : checkRun(request));
    if (plan.blocked) {
      if (!known) this.#started.set(startKey, plan.blocked);
      return plan.blocked;
    }

    const { harness, harnessVersion, admitted, attachments } = plan;
    const reportsCost =
      known?.reportsCost ?? (hasOwnPrice(plan.pricing) || hasMeterPrice(plan, settings));
    const payer = known?.payer ?? plan.payer;
    this.#started.set(startKey, { env, payer, reportsCost, admitted });
    this.#kernels.set(kernelKey, plan.kernel);
    this.#attachments.set(attachedKey, attachments);
    this.warn(pair, plan.warnings);
    return {
      harness,
      harnessVersion,
      payer,
      kernel: plan.kernel,
      attachments,
      env,
      bwrap: plan.sandbox?.bwrap,
      reportsCost,
      refusal: refuseDoubts(warnings, readStandard(settings), true),
    };
  }
}

/**
 * The environment of a cell's runs, in which the key of `key_env` takes the place of the one that
 * the auth profile would read. It never falls back on the usual key.
 */
function applyCellKey(
  env: Environment,
  variable: string | undefined,
  settings: Settings,
): Environment {
  const harness = findChosenHarness(settings);
  if (!variable || !harness) return env;
  const key = env[variable];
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
