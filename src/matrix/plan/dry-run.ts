// `--dry-run`: the plan, as JSON and for a person.

import { general } from "../../contract/settings.ts";
import { describeProblem } from "../../output/print.ts";
import { alignColumns, pluralize } from "../../output/text.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { listFirst } from "../../report/wording.ts";
import type { MatrixPlan, PairRecord } from "../formats.ts";
import { noteStep } from "../garbage.ts";
import { labelAttempt, toPairKey } from "../names.ts";
import type { Pair } from "../suite/matrix-file.ts";
import { describeTags } from "./fingerprint.ts";
import { listObstacles, listShardAttempts, type SuitePlan, summarizeWarnings } from "./plan.ts";
import type { Resumption } from "./reuse.ts";

const MAX_NAMED_ATTEMPTS = 5;

function describeBlocked(pair: Pair): Pick<PairRecord, "harness" | "model"> {
  const settings = pair.settings();
  noteStep();
  return { harness: settings.get(general.harness), model: settings.get(general.model) ?? null };
}

export function buildPlanReport(plan: SuitePlan, review: Resumption): MatrixPlan {
  const byPair = Map.groupBy(review.jobs, ({ attempt }) => toPairKey(attempt));
  const pairs = plan.selected.map((pair) => {
    const ready = pair.blocked ? undefined : pair;
    const { harness, model } = ready?.record ?? describeBlocked(pair);
    const jobs = byPair.get(toPairKey(pair)) ?? [];
    return {
      case: pair.case,
      cell: pair.cell,
      ...describeTags(pair),
      harness,
      harnessVersion: ready?.plan.harnessVersion ?? null,
      model,
      authProfile: ready?.plan.payer.profile.id ?? null,
      providerUrl: ready?.plan.payer.providerUrl ?? null,
      kernelSha256: ready?.plan.kernel.sha256 ?? null,
      setup: ready?.files.setup?.argv ?? null,
      check: ready?.files.check?.argv ?? null,
      attempts: (ready ? jobs : listShardAttempts(pair.position, plan.repeat, plan.shard)).length,
      reused: jobs.filter(({ earlier }) => earlier?.action === "reuse").length,
      notReused: jobs.flatMap(({ attempt: { attempt }, earlier }) => {
        const { action = "reuse", reason = "" } = earlier ?? {};
        return action === "reuse" ? [] : { attempt, action, reason };
      }),
      blockingError: pair.blocked ?? null,
    };
  });
  return {
    schema: "openprose.matrix-plan/1",
    wouldStartModel: false,
    shard: plan.shard,
    attempts: pairs.reduce((sum, { attempts }) => sum + attempts, 0),
    reused: review.reused.length,
    rescored: review.rescored.length,
    pairs,
    uncountedCells: plan.uncountedCells,
    warnings: plan.warnings,
    readiness: pairs.some(({ blockingError }) => blockingError) ? "blocked" : "ready",
  };
}

function describeCells({ pairs }: MatrixPlan): string[] {
  const rows = pairs.map((pair) => [
    pair.cell,
    pair.harness,
    pair.harnessVersion ?? "not ready",
    pair.model ?? "default",
    `${pair.authProfile ?? "-"}${pair.providerUrl ? ` at ${pair.providerUrl}` : ""}`,
    pair.kernelSha256?.slice(0, 12) ?? "-",
  ]);
  const distinct = new Map(rows.map((row) => [row.join("\n"), row]));
  const headings = ["CELL", "HARNESS", "VERSION", "MODEL", "CREDENTIAL", "KERNEL"];
  return alignColumns([headings, ...distinct.values()]);
}

function describeCases({ pairs }: MatrixPlan): string[] {
  const rows = [...Map.groupBy(pairs, (pair) => pair.case)].map(([name, own]) => {
    const attempts = own.reduce((sum, pair) => sum + pair.attempts, 0);
    const reused = own.reduce((sum, pair) => sum + pair.reused, 0);
    const rescored = own.flatMap((pair) => pair.notReused).filter((one) => one.action === "score");
    const check = own.find((pair) => pair.check)?.check ?? ["-"];
    return [name, `${attempts - reused - rescored.length}`, `${reused}`, shellWords(check)];
  });
  return alignColumns([["CASE", "TO RUN", "REUSED", "CHECK"], ...rows]);
}

function explainNotReused({ pairs }: MatrixPlan): string[] {
  const all = pairs.flatMap((pair) => pair.notReused.map((one) => ({ ...pair, ...one })));
  const groups = Map.groupBy(all, ({ action, reason }) => `To ${action} again, because ${reason}:`);
  return [...groups].flatMap(([heading, own]) => [
    heading,
    `  ${listFirst(own, MAX_NAMED_ATTEMPTS, labelAttempt).join(", ")}`,
    "",
  ]);
}

/** As in "3 reused, 2 to run". */
export function describeWork(attempts: number, reused: number, rescored: number): string {
  const scoring = rescored > 0 ? `, ${rescored} to score again` : "";
  return `${reused} reused${scoring}, ${attempts - reused - rescored} to run`;
}

export function describePlan(plan: SuitePlan, report: MatrixPlan): string[] {
  const { attempts, reused, rescored, readiness, shard } = report;
  const scope = shard ? ` in shard ${shard.index}/${shard.count}` : "";
  return [
    ...describeCells(report),
    "",
    ...describeCases(report),
    "",
    ...explainNotReused(report),
    `${pluralize(attempts, "attempt")}${scope}: ${describeWork(attempts, reused, rescored)}.`,
    `Status: ${readiness}; no model was started.`,
    ...summarizeWarnings(plan.warnings).map((message) => `Warning: ${message}`),
    ...listObstacles(plan).flatMap((problem) => ["", ...describeProblem(problem)]),
  ];
}
