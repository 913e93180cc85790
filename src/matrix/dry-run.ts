// `--dry-run`: the plan, as JSON and for a person.
import { general } from "../contract/settings.ts";
import { describeProblem } from "../output/print.ts";
import { alignColumns, pluralize } from "../output/text.ts";
import { shellWords } from "../platform/shell-words.ts";
import type { MatrixPlan } from "./formats.ts";
import { toAttemptKey } from "./names.ts";
import { listShardAttempts } from "./pairs.ts";
import { listObstacles, type SuitePlan } from "./plan.ts";

export function buildPlanReport(plan: SuitePlan, reused: ReadonlySet<string>): MatrixPlan {
  const pairs = plan.selected.map((pair) => {
    const ready = pair.blocked ? undefined : pair;
    const settings = pair.settings();
    const name = { case: pair.case, cell: pair.cell };
    const attempts = listShardAttempts(pair.position, plan.repeat, plan.shard);
    return {
      ...name,
      harness: settings.get(general.harness),
      harnessVersion: ready?.plan.harnessVersion ?? null,
      model: settings.get(general.model) ?? null,
      authProfile: ready?.plan.payer.profile.id ?? null,
      providerUrl: ready?.plan.payer.providerUrl ?? null,
      kernelSha256: ready?.plan.kernel.sha256 ?? null,
      check: ready?.check?.argv ?? null,
      attempts: attempts.length,
      reused: attempts.filter((attempt) => reused.has(toAttemptKey({ ...name, attempt }))).length,
      blockingError: pair.blocked ?? null,
    };
  });
  return {
    schema: "openprose.matrix-plan/1",
    wouldStartModel: false,
    shard: plan.shard,
    attempts: pairs.reduce((sum, { attempts }) => sum + attempts, 0),
    reused: reused.size,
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
  return alignColumns([
    ["CELL", "HARNESS", "VERSION", "MODEL", "CREDENTIAL", "KERNEL"],
    ...distinct.values(),
  ]);
}

function describeCases({ pairs }: MatrixPlan): string[] {
  const rows = [...Map.groupBy(pairs, (pair) => pair.case)].map(([name, own]) => [
    name,
    String(own.reduce((sum, { attempts, reused }) => sum + attempts - reused, 0)),
    String(own.reduce((sum, { reused }) => sum + reused, 0)),
    shellWords(own.find(({ check }) => check)?.check ?? ["-"]),
  ]);
  return alignColumns([["CASE", "TO RUN", "REUSED", "CHECK"], ...rows]);
}

export function describePlan(plan: SuitePlan, report: MatrixPlan): string[] {
  const { attempts, reused, readiness, shard } = report;
  const scope = shard ? ` in shard ${shard.index}/${shard.count}` : "";
  return [
    ...describeCells(report),
    "",
    ...describeCases(report),
    "",
    `${pluralize(attempts, "attempt")}${scope}: ${reused} reused, ${attempts - reused} to run.`,
    `Status: ${readiness}; no model was started.`,
    ...report.warnings.map(({ message }) => `Warning: ${message}`),
    ...listObstacles(plan).flatMap((problem) => ["", ...describeProblem(problem)]),
  ];
}
