// The agent's part of an attempt: an ordinary run in the copy of the workspace. It writes
// events.jsonl, stderr.log and changes.patch in the attempt's directory.
import { lstatSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import {
  describeFailedWrite,
  messageOf,
  RunnerError,
  unlessThrown,
} from "../../contract/errors.ts";
import type { Changes, Problem } from "../../contract/result.ts";
import { type Setting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { Sink } from "../../output/sink.ts";
import { listSome } from "../../platform/clip.ts";
import { showPath } from "../../platform/file-names.ts";
import { isWithinAny } from "../../platform/paths.ts";
import { PATCH } from "../../report/diff-html.ts";
import { Timeline } from "../../report/timeline.ts";
import { executeRun, isResult } from "../../run/execute.ts";
import { NO_GIT } from "../../run/plan/checkpoint-needs.ts";
import type { RunRequest } from "../../run/request.ts";
import type { Redactor } from "../../secrets/redaction.ts";
import {
  type CopyPatch,
  CopyPatcher,
  compareCopy,
  type ItemChange,
} from "../../workspace/copy-changes.ts";
import { listChanges } from "../../workspace/entries.ts";
import type { GitProgram } from "../../workspace/git.ts";
import { toSpending } from "../budget.ts";
import { EVENTS } from "../directory.ts";
import type { Outcome } from "../formats.ts";
import { labelAttempt } from "../names.ts";
import { warnOfCase } from "../plan/run-checks.ts";
import { isAmong, listHiddenInWorkspace } from "../suite/cases.ts";
import { placePrograms } from "../suite/programs.ts";
import { type Grade, gradeFailure, gradeProblem, PASSED } from "./grade.ts";
import { excuseVerification } from "./spoiled-check.ts";
import type { AttemptContext, WorkSite } from "./work-site.ts";

/** An outcome lists this many tool calls. The events have them all. */
const MAX_LISTED_CALLS = 100;
/** Git waits for ever on a .gitignore that is a pipe. */
const GIT_LIMIT_MS = 600_000;
const NO_CHANGE: CopyPatch = { text: Buffer.of(), files: 0, needsSetup: [] };

/** `changes` are absent if they are not known. */
type Patched = Pick<Outcome, "patch" | "noPatch"> & { changes?: Changes };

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

/** Lists what the agent changed, and writes its patch. It never throws, since the run is paid for. */
async function keepPatch(
  { attempt, site, directory, progress, interrupts }: AttemptContext,
  redactor: Redactor,
  program: GitProgram | undefined,
): Promise<Patched> {
  const show = (path: string): string => redactor.label(showPath(path));
  let changes: ItemChange[] | undefined;
  try {
    progress.doing(attempt, "listing its changes");
    const copy = await site.noteEnd();
    changes = compareCopy(copy);
    let patch = NO_CHANGE;
    if (changes.length > 0) {
      if (!program) throw new Error(NO_GIT);
      const stop = AbortSignal.any([interrupts.stop, AbortSignal.timeout(GIT_LIMIT_MS)]);
      const patcher = await CopyPatcher.open(copy, { ...program, stop }, redactor, site.scratch);
      const ignored = await patcher.listIgnored(changes.map(({ path }) => path));
      changes = changes.filter(({ path }) => !ignored.has(path));
      // The copy lacks the hidden tests, so a file in their place would clash with the user's own.
      const hidden = listHiddenInWorkspace(attempt.pair.task);
      const own = changes.filter(({ path }) => !isWithinAny(hidden, join(copy.source, path)));
      if (own.length > 0) patch = await patcher.write(own);
    }
    writeFileSync(join(directory, PATCH), patch.text);
    const { workspace, texts } = attempt.pair.task;
    const mixed = listSome(patch.needsSetup.filter((path) => !isAmong(texts, path)).map(show));
    if (mixed && workspace)
      progress.say(
        `${labelAttempt(attempt)}: its patch applies only after the set-up, which also changed ${mixed}.`,
      );
    return { patch: { files: patch.files }, changes: listChanges(changes, show) };
  } catch (error) {
    const noPatch = redactor.label(messageOf(error)).replace(/\.?$/, ".");
    if (!interrupts.stop.aborted) progress.say(`${labelAttempt(attempt)} has no patch: ${noPatch}`);
    return { noPatch, changes: changes && listChanges(changes, show) };
  }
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
