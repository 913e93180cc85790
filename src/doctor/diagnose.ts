// Builds the doctor's report: every check of a run, and a login check that is too slow for a run.
import { explain } from "../config/explain.ts";
import type { Configuration } from "../config/load-configuration.ts";
import { problem } from "../contract/errors.ts";
import type { AuthReadiness, DoctorReport } from "../contract/reports.ts";
import { type Interrupts, runner } from "../contract/runner.ts";
import { inheritEnvironment } from "../harness/auth/child-environment.ts";
import { describeBilling, toAdapterId } from "../harness/harness.ts";
import { createProbe, undivertProbe } from "../harness/install/probe.ts";
import { listStatuses } from "../harness/install/status.ts";
import { hasFixedImage, loadEmbeddedImage } from "../kernel/choose-kernel.ts";
import type { RunScope } from "../process/run-scope.ts";
import { type Draft, describeDraft } from "../run/plan/draft.ts";
import { makeEveryCheck } from "../run/plan/make-plan.ts";

/** Asks the harness if it is logged in, and adds a problem if not. Undefined if it is not asked. */
async function checkLogin(draft: Draft): Promise<AuthReadiness | undefined> {
  const { harness, selection, admitted, request, scope, problems } = draft;
  if (!harness) return undefined;
  if (!selection) return "unknown";
  const { profile } = selection.payer;
  if (!admitted || !profile.loginCheck) return undefined;
  // The login is in the user's own directories, which a probe otherwise never sees.
  const inherited = inheritEnvironment(request.env, request.settings, harness, profile);
  const probe = createProbe(harness, admitted.executable, scope, request.settings);
  const { code } = await probe(profile.loginCheck, { ...undivertProbe(harness), ...inherited });
  if (code === null) return "unknown";
  if (code === 0) return "ready";
  const reason = `${harness.executable} is not logged in.`;
  const action = `Log in with ${harness.executable} itself, or choose a key with --auth-profile.`;
  problems.push(problem("HARNESS_NEEDS_AUTH", { reason, action }));
  return "required";
}

export async function diagnose(
  configuration: Configuration,
  scope: RunScope,
  interrupts: Interrupts,
): Promise<DoctorReport> {
  const { settings, cwd } = configuration;
  const statuses = await listStatuses(settings, scope);
  const request = { settings, cwd, argv: ["run"], env: scope.env, interrupts };
  const draft = await makeEveryCheck(request, scope);
  const login = await checkLogin(draft);
  const embedded = await loadEmbeddedImage();
  const { harness, payer, authReadiness, warnings } = describeDraft(
    draft,
    draft.kernel ?? embedded,
  );
  const { owner, authCategory } = describeBilling(harness);
  const configured = draft.selection?.configured;
  return {
    schema: "openprose.doctor-report/1",
    runner,
    build: { profile: OPENPROSE_BUILD_PROFILE, testSeamsEnabled: OPENPROSE_TEST_SEAMS },
    imageSource: hasFixedImage ? undefined : "published-on-run",
    image: { ...embedded.image, releaseEligible: embedded.releaseEligible },
    ready: draft.problems.length === 0,
    cwd,
    selectedHarness: harness.id,
    selectedHarnessVersion: statuses.find(({ id }) => id === harness.id)?.detectedVersion ?? null,
    selectedTransport: harness.transport,
    selectedAdapterId: toAdapterId(harness),
    promptPlacement: harness.placement,
    isolation: harness.placement ? "advisory" : "unsupported",
    authCategory,
    selectedAuthProfile: payer?.profile.id ?? null,
    selectedAuthReadiness: login ?? authReadiness,
    billingOwner: owner,
    configuration: explain(configuration),
    harnesses: statuses,
    problems: draft.problems,
    warnings: [...warnings, ...(configured?.advice ?? [])],
    ...configured?.reportFields(draft.admitted),
  };
}
