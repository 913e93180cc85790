// The checks of a run that need no kernel, with every problem found and not just the first.
import { explain } from "../config/explain.ts";
import type { Configuration } from "../config/load-configuration.ts";
import { problem, toProblem } from "../contract/errors.ts";
import type { AuthReadiness, DoctorReport } from "../contract/reports.ts";
import type { Problem } from "../contract/result.ts";
import { runner } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { type Admitted, admissionWarnings, admit } from "../harness/admission.ts";
import { requireKey } from "../harness/auth.ts";
import { childEnvironment } from "../harness/child-environment.ts";
import { detect, findExecutable } from "../harness/discovery.ts";
import { adapterId, billingOf } from "../harness/harness.ts";
import { hosted, hostedUnavailable } from "../harness/hosted.ts";
import { harnesses } from "../harness/list.ts";
import { probeOf, type Site } from "../harness/probe.ts";
import { chosenHarness, type Selection, select } from "../harness/select.ts";
import { harnessStatuses } from "../harness/status.ts";
import { embeddedImage, hasFixedImage, kernelAtHand } from "../kernel/choose-kernel.ts";
import { authReadinessOf } from "./dry-run.ts";

interface Findings {
  selection?: Selection;
  admitted?: Admitted;
  authReadiness: AuthReadiness;
  problems: Problem[];
}

async function askLogin(
  { harness, auth }: Selection,
  { executable }: Admitted,
  settings: Settings,
  site: Site,
): Promise<AuthReadiness | undefined> {
  if (!auth.profile.loginCheck) return undefined;
  const throwaway = Object.fromEntries((harness.probeDirectories ?? []).map((name) => [name]));
  const env = { ...throwaway, ...childEnvironment(site.env, settings, auth, {}) };
  const { code } = await probeOf(harness, executable, site)(auth.profile.loginCheck, env);
  if (code === null) return "unknown";
  return code === 0 ? "ready" : "required";
}

async function examine(settings: Settings, site: Site): Promise<Findings> {
  const { cwd, env } = site;
  const harness = chosenHarness(settings);
  if (!harness) {
    return { authReadiness: "not-applicable", problems: [hostedUnavailable(harnesses, env)] };
  }
  const problems: Problem[] = [];
  const attempt = <Value>(check: () => Value | Promise<Value>): Promise<Value | undefined> =>
    Promise.try(check).catch((error) => void problems.push(toProblem(error)));

  const selection = await attempt(() => select(harness, settings, cwd, env));
  await attempt(() => kernelAtHand(settings, cwd));
  const admitted = await attempt(async () =>
    admit(harness, await detect(harness, findExecutable(harness, env), site), settings, site),
  );
  if (!selection) return { admitted, authReadiness: "unknown", problems };
  await attempt(() => requireKey(harness, selection.auth));
  const login = admitted && (await askLogin(selection, admitted, settings, site));
  if (login === "required") {
    const reason = `${harness.executable} is not logged in.`;
    const action = `Log in with ${harness.executable} itself, or choose a key with --auth-profile.`;
    problems.push(problem("HARNESS_NEEDS_AUTH", { reason, action }));
  }
  return { selection, admitted, authReadiness: login ?? authReadinessOf(selection), problems };
}

export async function diagnose(configuration: Configuration, site: Site): Promise<DoctorReport> {
  const { settings, cwd } = configuration;
  const statuses = await harnessStatuses(settings, site);
  const { selection, admitted, authReadiness, problems } = await examine(settings, site);
  const harness = chosenHarness(settings) ?? hosted;
  const { owner, authCategory } = billingOf(harness);
  const { image, releaseEligible } = await embeddedImage();
  return {
    schema: "openprose.doctor-report/1",
    runner,
    build: { profile: OPENPROSE_BUILD_PROFILE, testSeamsEnabled: OPENPROSE_TEST_SEAMS },
    imageSource: hasFixedImage ? undefined : "published-on-run",
    image: { ...image, releaseEligible },
    ready: problems.length === 0,
    cwd,
    selectedHarness: harness.id,
    selectedHarnessVersion: statuses.find(({ id }) => id === harness.id)?.detectedVersion ?? null,
    selectedTransport: harness.transport,
    selectedAdapterId: adapterId(harness),
    promptPlacement: harness.placement,
    isolation: harness.placement ? "advisory" : "unsupported",
    authCategory,
    selectedAuthProfile: selection?.auth.profile.id ?? null,
    selectedAuthReadiness: authReadiness,
    billingOwner: owner,
    configuration: explain(configuration),
    harnesses: statuses,
    problems,
    warnings: [
      ...settings.warnings,
      ...(selection?.warnings ?? []),
      ...(selection?.configured.advice ?? []),
      ...(selection && admitted ? admissionWarnings(selection.harness, admitted) : []),
    ],
    ...selection?.configured.blocks(admitted),
  };
}
