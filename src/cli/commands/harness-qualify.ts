// `cli harness qualify`: runs an installed harness against a scripted model, and records a pass.
// `cli harness use` does the same for a version that no run would admit.

import { invocationError, RunnerError, toProblem } from "../../contract/errors.ts";
import type { CheckResult, QualificationReport } from "../../contract/qualification.ts";
import type { Environment } from "../../contract/runner.ts";
import type { RawSetting, Settings } from "../../contract/setting.ts";
import type { Harness } from "../../harness/harness.ts";
import { admit } from "../../harness/install/admission.ts";
import { detectInstallation, findExecutable } from "../../harness/install/discovery.ts";
import { harnesses } from "../../harness/list.ts";
import { createNotices } from "../../output/notices.ts";
import { printJson, printLines, printProblem } from "../../output/print.ts";
import { toOneLine } from "../../output/text.ts";
import { withScope } from "../../process/run-scope.ts";
import { type Call, type Command, positional } from "../command.ts";
import type { Context } from "../context.ts";

function requireHarness(id: string): Harness {
  const harness = harnesses.find((candidate) => candidate.id === id);
  if (harness) return harness;
  const ids = harnesses.map((candidate) => candidate.id).join(", ");
  throw invocationError(`${id} is not a harness that can be installed.`, `Name one of: ${ids}.`);
}

function describeCheck({ id, description, reason }: CheckResult): string {
  const name = id.padEnd("rejected-key".length);
  return reason === null ? `pass  ${name}  ${description}` : `FAIL  ${name}  ${toOneLine(reason)}`;
}

/** `say` gets a line for each check, if a person is reading. */
async function qualifyAloud(
  harness: Harness,
  flags: readonly RawSetting[],
  { env, interrupts, mode }: Context,
  say: (line: string) => void,
): Promise<QualificationReport> {
  const { qualify } = await import("../../rehearsal/qualify.ts");
  const tell = mode === "human" ? say : (): void => {};
  return qualify(
    { harness, flags, env, interrupts },
    {
      onFound: ({ version, executable }) =>
        tell(`Rehearsing ${harness.family} ${version} (${executable}) with a scripted model`),
      onChecked: (result) => tell(describeCheck(result)),
    },
  );
}

async function run(call: Call): Promise<number> {
  const harness = requireHarness(call.required("id"));
  const say = (line: string): void => printLines([line]);
  const report = await qualifyAloud(harness, call.flags, call.context, say);
  if (call.context.mode !== "human") printJson(report);
  else if (report.error) printProblem(report.error);
  else say(`${report.harness} ${report.version} is locally qualified: ${report.path}`);
  return report.error?.exitCode ?? 0;
}

export const harnessQualify: Command = {
  meta: { description: "Test the installed version of a harness at no cost, and admit it" },
  args: {
    id: positional("One of those in `prose cli harness list`", {
      suggestions: harnesses.map(({ id }) => id),
    }),
  },
  runnerOptions: ["access", "permission-mode", "pass-env", "timeout"],
  examples: [
    "prose cli harness qualify codex",
    "prose cli harness qualify codex --access full --json",
  ],
  run,
};

/** A harness that is missing or broken is only a warning, since it may be installed later. */
function needsQualifying(harness: Harness, settings: Settings, env: Environment): Promise<boolean> {
  return withScope({ cwd: "/", env }, async (scope) => {
    const executable = findExecutable(harness, env);
    const installed = await detectInstallation(harness, executable, scope, settings);
    return admit(harness, installed, settings, scope).then(
      () => false,
      () => true,
    );
  }).catch((error) => {
    const { details, action } = toProblem(error);
    createNotices().warn(`${details?.reason} ${action}`);
    return false;
  });
}

/** Qualifies an installed version that no run would admit, and returns it. Throws if it fails. */
export async function qualifyIfUnlisted(
  harness: Harness,
  settings: Settings,
  context: Context,
): Promise<string | undefined> {
  if (!(await needsQualifying(harness, settings, context.env))) return undefined;
  // A machine that needs `--access full` may have no sandbox to rehearse in.
  const flags = [...settings.given.values()].filter(({ value }) => value === "full");
  const say = (line: string): void => createNotices({ progress: true }).info(line);
  const { version, error } = await qualifyAloud(harness, flags, context, say);
  if (error) throw RunnerError.from(error);
  return version;
}
