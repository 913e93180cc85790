// `--dry-run`: the checks of a run, and the report of what it would do.
import { explain } from "../../config/explain.ts";
import type { Configuration } from "../../config/load-configuration.ts";
import { identifyLibrary } from "../../contract/kernel.ts";
import type { DryRunReport } from "../../contract/reports.ts";
import { describeBilling, toAdapterId } from "../../harness/harness.ts";
import { withScope } from "../../process/run-scope.ts";
import type { RunRequest } from "../request.ts";
import { makePlan } from "./checks.ts";
import { describePayer, type Plan } from "./plan.ts";

const SOURCE_NAMES: Readonly<Record<string, string>> = {
  "user-config": "user",
  "project-config": "project",
};

function listSources(configuration: Configuration): DryRunReport["configuration"] {
  const { cwd, values } = explain(configuration);
  return Object.entries({ cwd, ...values }).map(([key, { source }]) => ({
    key,
    source: SOURCE_NAMES[source.kind] ?? source.kind,
    location: source.location,
    redacted: key === "authProfile",
  }));
}

/** Makes every check of a run, and starts no model. Throws where a run would have no result. */
export function checkRun(request: RunRequest): Promise<Plan> {
  return withScope(request, (scope) => makePlan("dry-run", request, scope));
}

export function reportDryRun(plan: Plan, configuration: Configuration): DryRunReport {
  const { harness, kernel } = plan;
  const fallbacks = plan.fallbacks.map(({ plan: next }) => ({
    harness: next.harness.id,
    model: next.model ?? null,
    payer: describePayer(next),
  }));
  const { owner, authCategory } = describeBilling(harness);
  return {
    schema: "openprose.runner-dry-run-report/1",
    wouldStartModel: false,
    cwd: configuration.cwd,
    selection: {
      harness: harness.id,
      transport: harness.transport,
      adapterId: toAdapterId(harness),
      runtimeVersion: plan.harnessVersion,
      model: plan.model ?? null,
    },
    prompt: {
      placement: harness.placement,
      strictness: harness.placement ? "strict" : "unsupported",
    },
    isolation: harness.isolation,
    auth: {
      category: authCategory,
      readiness: plan.authReadiness,
      ...describePayer(plan),
    },
    fallbacks: fallbacks.length > 0 ? fallbacks : undefined,
    billingOwner: owner,
    languageImage: { ...kernel.image, releaseEligible: kernel.releaseEligible },
    library: identifyLibrary(kernel),
    configuration: listSources(configuration),
    warnings: plan.warnings,
    readiness: plan.blocked ? "blocked" : "ready",
    blockingError: plan.blocked ?? null,
    ...plan.reportFields,
  };
}
