// Builds the doctor's report: every check of a run, and the probes of the harness that are too slow for one.

import { explain } from "../config/explain.ts";
import type { Configuration } from "../config/load-configuration.ts";
import { problem } from "../contract/errors.ts";
import type { AuthReadiness, DoctorReport } from "../contract/reports.ts";
import { type Interrupts, runner } from "../contract/runner.ts";
import { general } from "../contract/settings.ts";
import type { SlowProbe } from "../harness/adapter.ts";
import { inheritEnvironment } from "../harness/auth/child-environment.ts";
import { describeBilling, toAdapterId } from "../harness/harness.ts";
import { createProbe, undivertProbe } from "../harness/install/probe.ts";
import { listStatuses } from "../harness/install/status.ts";
import { findChosenHarness } from "../harness/select.ts";
import { hasFixedImage, loadEmbeddedImage } from "../kernel/choose-kernel.ts";
import type { RunScope } from "../process/run-scope.ts";
import { makeEveryCheck } from "../run/plan/checks.ts";
import {
  completeDraft,
  type Draft,
  describeDraft,
  describeEnclosure,
  describeIsolation,
} from "../run/plan/plan.ts";
import { openSandbox, planReach } from "../sandbox/index.ts";

function planLoginProbe({ harness, selection, request }: Draft): SlowProbe | undefined {
  const profile = selection?.payer.profile;
  if (!harness || !profile?.loginCheck) return undefined;
  const inherited = inheritEnvironment(request.env, request.settings, harness, profile);
  const reason = `${harness.executable} is not logged in.`;
  const action = `Log in with ${harness.executable} itself, or choose a key with --auth-profile.`;
  return {
    args: profile.loginCheck,
    // The login is in the user's own directories, which a probe otherwise never sees.
    env: { ...undivertProbe(harness), ...inherited },
    explain: () => problem("HARNESS_NEEDS_AUTH", { reason, action }),
  };
}

/** Adds any problem to the draft. Returns the exit code: null without one, undefined if not asked. */
async function ask(
  draft: Draft,
  scope: RunScope,
  probe?: SlowProbe,
): Promise<number | null | undefined> {
  const { harness, admitted, request, problems } = draft;
  if (!harness || !admitted || !probe) return undefined;
  scope.guardian.expectPlaceholders(probe.placeholders ?? []);
  const run = createProbe(harness, admitted.executable, scope, request.settings);
  const { code, output } = await run(probe.args, probe.env);
  if (code === null) scope.guardian.removePlaceholders();
  const found = code && probe.explain(output);
  if (found) problems.push(found);
  return code;
}

/** Asks the harness what no run asks. Returns what is now known of the login, or undefined if that is no more than before. */
async function makeSlowProbes(draft: Draft): Promise<AuthReadiness | undefined> {
  const { harness, selection, admitted, scope } = draft;
  if (!selection) return harness && "unknown";
  const login = await ask(draft, draft.probeScope, planLoginProbe(draft));
  const plan = completeDraft(draft);
  // What was meant for a sandbox is not tried without one.
  if (selection.access.isSandboxed && draft.problems.length > 0) return undefined;
  using sandbox = plan?.sandbox && (await openSandbox(plan, plan.sandbox, draft));
  sandbox?.admit();
  const reach = plan?.harnessSandbox && planReach(plan, plan.harnessSandbox, draft.request);
  if (admitted)
    await ask(
      draft,
      sandbox ? scope : draft.probeScope,
      selection.configured.planSlowProbe?.(scope.directory, { admitted, reach }),
    );
  if (login === undefined) return undefined;
  if (login === null) return "unknown";
  return login === 0 ? "ready" : "required";
}

export async function diagnose(
  configuration: Configuration,
  scope: RunScope,
  interrupts: Interrupts,
): Promise<DoctorReport> {
  const { settings, cwd } = configuration;
  // The list asks each harness afresh, so it comes first, unless the checks may have to confine it.
  const mayConfine =
    settings.get(general.sandbox) ||
    settings.get(general.access) !== undefined ||
    findChosenHarness(settings)?.keeps.length === 0;
  const unconfined = mayConfine ? undefined : await listStatuses(settings, scope);
  const request = { settings, configuration, cwd, argv: ["run"], env: scope.env, interrupts };
  const draft = await makeEveryCheck(request, scope);
  const statuses = unconfined ?? (await listStatuses(settings, draft.probeScope));
  const login = await makeSlowProbes(draft);
  const embedded = await loadEmbeddedImage();
  const info = describeDraft(draft, draft.kernel ?? embedded);
  const { harness, payer, authReadiness, warnings } = info;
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
    isolation: describeIsolation(info, draft.problems),
    authCategory,
    selectedAuthProfile: payer?.profile.id ?? null,
    selectedAuthReadiness: login ?? authReadiness,
    billingOwner: owner,
    configuration: explain(configuration),
    harnesses: statuses,
    problems: draft.problems,
    warnings: [...warnings, ...(configured?.advice ?? [])],
    ...configured?.reportFields?.(draft.admitted),
    ...describeEnclosure(draft),
  };
}
