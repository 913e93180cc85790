// The agent's part of an attempt: an ordinary run in the copy of the workspace. It writes
// events.jsonl and stderr.log in the attempt's directory.

import { lstatSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { describeFailedWrite, RunnerError, unlessThrown } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { type Setting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { Sink } from "../../output/sink.ts";
import { Timeline } from "../../report/timeline.ts";
import { executeRun, isResult } from "../../run/execute.ts";
import type { RunRequest } from "../../run/request.ts";
import { toSpending } from "../budget.ts";
import { EVENTS } from "../directory.ts";
import type { Outcome } from "../formats.ts";
import { warnOfCase } from "../plan/run-checks.ts";
import { placePrograms } from "../suite/programs.ts";
import { type Grade, gradeFailure, gradeProblem, PASSED } from "./grade.ts";
import { keepPatch, type Patched } from "./patch.ts";
import { excuseVerification } from "./spoiled-check.ts";
import type { AttemptContext, WorkSite } from "./work-site.ts";

/** An outcome lists this many tool calls. The events have them all. */
const MAX_LISTED_CALLS = 100;

export interface AgentRun extends Pick<Outcome, "result" | "toolCalls" | "patch" | "noPatch"> {
  error?: Problem;
  grade: Grade;
}

/** Throws if it is interrupted. */
export async function runAgent(context: AttemptContext, hasRetry: boolean): Promise<AgentRun> {
  const { attempt, site, budget, directory } = context;
  await using eventsFile = await open(join(directory, EVENTS), "w");
  await using stderrFile = await open(join(directory, "stderr.log"), "w");
  const [events, stderr] = [new Sink(eventsFile.fd), new Sink(stderrFile.fd)];
  const calls = new Timeline();
  let patched: Patched = {};
  const request: RunRequest = {
    ...buildRequest(context),
    hasRetry,
    async listChanges(redactor, git) {
      patched = await keepPatch(context, redactor, git);
      return patched.changes;
    },
  };
  context.progress.doing(attempt, "");
  const ending = await executeRun(request, {
    event(event): void {
      if (event.kind === "usage.observed") budget.observe(attempt, toSpending(event.usage));
      if (event.kind === "tool.started")
        context.progress.doing(attempt, `${event.tool} ${event.summary}`);
      if (event.kind === "tool.started" || event.kind === "tool.completed") calls.add(event, 0);
    },
    jsonl: (lines) => events.write(lines),
    harnessStderr: (text) => stderr.write(text),
    backlog: () => events.backlog() ?? stderr.backlog(),
  }).finally(() => Promise.all([events.drained(), stderr.drained()]));

  const [result, error] = isResult(ending) ? [ending, ending.error] : [null, ending];
  budget.settle(attempt, toSpending(result?.usage));
  if (error?.code === "CANCELLED") throw RunnerError.from(error);
  const failure = events.failure ?? stderr.failure;
  if (failure) {
    const reason = `The events cannot be written in ${directory} (${failure}).`;
    throw RunnerError.from(describeFailedWrite(failure, reason));
  }
  const toolCalls = calls.head
    .slice(0, MAX_LISTED_CALLS)
    .map(({ label, text, tone }) => ({ tool: label, summary: text, failed: tone === "fail" }));
  const { patch, noPatch } = patched;
  const grade = excuseVerification(result, context) ?? gradeRun(error, result, site);
  return { result, toolCalls, patch, noPatch, error, grade };
}

function buildRequest(context: AttemptContext): RunRequest {
  const { attempt, site, hidden, interrupts, parallel } = context;
  const { settings, task, plan, files } = attempt.pair;
  const place = {
    settings: adaptSettings(settings(), context),
    cwd: site.workspace,
    env: { ...plan.env, ...site.variables },
  };
  return {
    ...place,
    argv: placePrograms(task.argv, files.named, site.workspace),
    warnings: warnOfCase(task, files.named, place),
    isChecked: task.check !== undefined,
    kernel: plan.kernel,
    attachments: plan.attachments,
    hidden,
    scratch: site.root,
    parallel,
    interrupts,
  };
}

/** Puts the native log among the results, opens the programs that `argv` names, and passes the work site's variables on to the harness. */
function adaptSettings(settings: Settings, { attempt, directory, site }: AttemptContext): Settings {
  const given = new Map(settings.given);
  const set = (row: Setting, value: unknown): unknown =>
    given.set(row.key, { key: row.key, value, source: settings.source(row) });
  const log = settings.get(general.nativeLog);
  if (log) set(general.nativeLog, join(directory, log));
  set(general.passEnv, [...settings.get(general.passEnv), ...Object.keys(site.variables)]);
  const programs = attempt.pair.files.named.flatMap(({ path, isReadable }) =>
    isReadable ? path : [],
  );
  if (programs.length > 0)
    set(general.allowRead, [...settings.paths(general.allowRead, site.workspace), ...programs]);
  return new Settings(given, settings.inapplicable, settings.warnings);
}

function gradeRun(error: Problem | undefined, result: Outcome["result"], site: WorkSite): Grade {
  // Without its workspace, the run would blame the machine, and a check could not start.
  // A link in its place would send the check to files that are neither kept nor in the patch.
  if (!unlessThrown(() => lstatSync(site.workspace))?.isDirectory())
    return gradeFailure("WORKSPACE_DELETED", "The agent deleted its workspace.");
  if (error) return gradeProblem(site.findFullDisk() ?? error);
  if (result?.runnerExitCode === 0) return PASSED;
  return gradeFailure("SEMANTIC_FAILED", "The program reported failure.");
}
