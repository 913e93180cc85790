// Rehearses an installed harness against the scripted model, and admits its version on a full pass.
import { messageOf, problem, RunnerError } from "../../contract/errors.ts";
import type { CheckResult, QualificationReport } from "../../contract/qualification.ts";
import type { Problem } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import { isListed } from "../../harness/admitted-versions.ts";
import { detect, findExecutable, type Installed } from "../../harness/discovery.ts";
import type { Harness } from "../../harness/harness.ts";
import { recordQualification, withdrawQualification } from "../../harness/qualifications.ts";
import { withSite } from "../../run/site.ts";
import { checkCancellation } from "./cancellation.ts";
import { checkConversation, checkRejectedKey } from "./conversation.ts";
import { checkIsolation } from "./isolation.ts";
import { type Rehearsal, scratchEnvironment } from "./stage.ts";

/** One run each. */
const SCENES = [checkConversation, checkRejectedKey, checkIsolation, checkCancellation];

export type QualifyRequest = Omit<Rehearsal, "directory">;

/** Hears of each step as it ends, since the whole can take a minute. */
export interface Progress {
  found(installed: Installed): void;
  checked(result: CheckResult): void;
}

function rehearse(
  request: QualifyRequest,
  progress: Progress,
): Promise<Installed & { checks: CheckResult[] }> {
  return withSite({ cwd: "/", env: request.env }, async (site) => {
    const { harness } = request;
    const { path, temporary } = site.directory;
    const rehearsal = { ...request, directory: path };
    const env = scratchEnvironment(rehearsal, temporary);
    const scratch = { ...site, cwd: temporary, env };
    const installed = await detect(harness, findExecutable(harness, env), scratch);
    progress.found(installed);
    const checks: CheckResult[] = [];
    for (const scene of SCENES) {
      const results = await scene(rehearsal);
      results.forEach(progress.checked);
      checks.push(...results);
    }
    return { ...installed, checks };
  });
}

function record(family: string, version: string, env: Environment): string {
  try {
    return recordQualification(family, version, env);
  } catch (error) {
    throw new RunnerError("CONFIG_INVALID", {
      reason: `${family} ${version} passed, but that cannot be recorded: ${messageOf(error)}`,
      source: "XDG_STATE_HOME",
      action: "Set XDG_STATE_HOME to a writable directory, here and for runs.",
    });
  }
}

async function refusal(harness: Harness, version: string, failed: string[]): Promise<Problem> {
  const { family, installCommand } = harness;
  const listed = await isListed(family, version);
  const standing = listed ? " Runs still admit it, since it is a listed version." : "";
  return {
    ...problem("HARNESS_INCOMPATIBLE", {
      reason: `${family} ${version} failed: ${failed.join(", ")}.${standing}`,
      action: `If it lacks a variable in the scratch home, add --pass-env NAME. Otherwise install a tested version: ${installCommand}`,
      failedChecks: failed,
    }),
    message: "The installed harness did not qualify.",
  };
}

export async function qualify(
  request: QualifyRequest,
  progress: Progress,
): Promise<QualificationReport> {
  const { harness, env } = request;
  const { family } = harness;
  const { version, executable, checks } = await rehearse(request, progress);
  const schema = "openprose.harness-qualification-report/1";
  const report = { schema, harness: family, version, executable, checks } as const;
  const failed = checks.filter(({ passed }) => !passed).map(({ id }) => id);
  if (failed.length === 0)
    return { ...report, qualified: true, path: record(family, version, env) };
  // The latest evidence counts.
  withdrawQualification(family, version, env);
  return {
    ...report,
    qualified: false,
    path: null,
    error: await refusal(harness, version, failed),
  };
}
