import { explain } from "../config/explain.ts";
import type { Configuration } from "../config/load-configuration.ts";
import { identifyLibrary } from "../contract/kernel.ts";
import type { AuthReadiness, DryRunReport } from "../contract/reports.ts";
import { general } from "../contract/settings.ts";
import { keyVariables } from "../harness/auth.ts";
import { adapterId, billingOf } from "../harness/harness.ts";
import type { Selection } from "../harness/select.ts";
import { type Plan, planRun } from "./plan.ts";
import type { RunRequest } from "./request.ts";
import { withSite } from "./site.ts";

const SOURCE_NAMES: Readonly<Record<string, string>> = {
  "user-config": "user",
  "project-config": "project",
};

/** What can be said without asking the harness. A key that is set may still be rejected. */
export function authReadinessOf(selection: Selection | undefined): AuthReadiness {
  if (!selection) return "not-applicable";
  const { profile, variables } = selection.auth;
  if (profile.needs && !keyVariables(profile, variables)) return "required";
  return selection.configured.authReadiness ?? (profile.needs ? "ready" : "unknown");
}

function sourcesOf(configuration: Configuration): DryRunReport["configuration"] {
  const { cwd, values } = explain(configuration);
  return Object.entries({ cwd, ...values }).map(([key, { source }]) => ({
    key,
    source: SOURCE_NAMES[source.kind] ?? source.kind,
    location: source.location,
    redacted: key === "authProfile",
  }));
}

/** Makes every check of a run, and starts no model. Throws what a run gives as a bare error. */
export function checkRun(request: RunRequest): Promise<Plan> {
  return withSite(request, (site) => planRun(request, site));
}

export function dryRunReport(plan: Plan, configuration: Configuration): DryRunReport {
  const { harness, selection, kernel } = plan;
  const { owner, authCategory } = billingOf(harness);
  return {
    schema: "openprose.runner-dry-run-report/1",
    wouldStartModel: false,
    cwd: configuration.cwd,
    selection: {
      harness: harness.id,
      transport: harness.transport,
      adapterId: adapterId(harness),
      runtimeVersion: plan.harnessVersion,
      model: configuration.settings.get(general.model) ?? null,
    },
    prompt: {
      placement: harness.placement,
      strictness: harness.placement ? "strict" : "unsupported",
    },
    isolation: harness.isolation,
    auth: {
      category: authCategory,
      readiness: authReadinessOf(selection),
      profile: selection?.auth.profile.id ?? null,
      providerUrl: selection?.auth.providerUrl ?? null,
    },
    billingOwner: owner,
    languageImage: { ...kernel.image, releaseEligible: kernel.releaseEligible },
    library: identifyLibrary(kernel),
    configuration: sourcesOf(configuration),
    warnings: plan.warnings,
    readiness: plan.blocked ? "blocked" : "ready",
    blockingError: plan.blocked ?? null,
    ...plan.blocks,
  };
}
