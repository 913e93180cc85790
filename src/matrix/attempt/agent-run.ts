// The ordinary run at the heart of an attempt.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { type Setting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { executeRun, isResult } from "../../run/execute.ts";
import { toSpending } from "../budget.ts";
import type { Outcome } from "../formats.ts";
import { warnOfCase } from "../plan/run-checks.ts";
import { AttemptLog } from "./attempt-log.ts";
import type { Step } from "./context.ts";
import { describeProblem, type Failure } from "./verdict.ts";

export interface AgentRun extends Pick<Outcome, "result" | "toolCalls"> {
  error?: Problem;
  failure?: Failure;
}

const SEMANTIC_FAILURE = {
  code: "SEMANTIC_FAILED",
  reason: "The program reported failure.",
  isError: false,
};

function adaptSettings(settings: Settings, { directory, site }: Step): Settings {
  const given = new Map(settings.given);
  const set = (row: Setting, value: unknown): unknown =>
    given.set(row.key, { key: row.key, value, source: settings.source(row) });
  const log = settings.get(general.nativeLog);
  if (log) set(general.nativeLog, join(directory, log));
  set(general.passEnv, [...settings.get(general.passEnv), ...Object.keys(site.variables)]);
  return new Settings(given, settings.inapplicable, settings.warnings);
}

function describeError(error: Problem, { site }: Step): Failure {
  const failure = describeProblem(site.findFullDisk() ?? error);
  // An agent that deletes its own workspace has failed, and not the machine.
  return existsSync(site.workspace) ? failure : { ...failure, isError: false };
}

/** Throws if it is interrupted. */
export async function runAgent(step: Step): Promise<AgentRun> {
  const { attempt, site, budget, progress, interrupts, parallel } = step;
  const { settings, task, plan } = attempt.pair;
  await using log = new AttemptLog(step.directory, (event) => {
    if (event.kind === "usage.observed") budget.observe(attempt, toSpending(event.usage));
    if (event.kind === "tool.started") progress.doing(attempt, `${event.tool} ${event.summary}`);
  });
  const request = {
    settings: adaptSettings(settings(), step),
    cwd: site.workspace,
    argv: task.argv,
    warnings: warnOfCase(task, site.workspace, plan.env),
    env: { ...plan.env, ...site.variables },
    kernel: plan.kernel,
    attachments: plan.attachments,
    keepsDetail: true,
    hidden: [step.out, ...task.hidden].filter((path) => existsSync(path)),
    scratch: site.root,
    parallel,
    interrupts,
  };
  const ending = await executeRun(request, log);
  const [result, error] = isResult(ending) ? [ending, ending.error] : [null, ending];
  budget.settle(attempt, toSpending(result?.usage));
  if (error?.code === "CANCELLED") throw RunnerError.from(error);
  const ownWord = result?.runnerExitCode === 0 ? undefined : SEMANTIC_FAILURE;
  return {
    result,
    toolCalls: log.toolCalls,
    error,
    failure: error ? describeError(error, step) : ownWord,
  };
}
