// Runs a case's `check`: the user's own program, which scores the workspace that an agent left. It
// first copies the hidden tests into that workspace, and has the sandbox if the agent had it.
import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  readFileSync,
  realpathSync,
} from "node:fs";
import { isAbsolute, join, normalize, relative } from "node:path";
import type { RunResult } from "../../contract/result.ts";
import { pickToolchains } from "../../harness/auth/child-environment.ts";
import { clip } from "../../platform/clip.ts";
import { BASICS, pickVariables } from "../../platform/environment.ts";
import { isWithin, isWithinAny, realDirectory } from "../../platform/paths.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { confineCheck } from "../../sandbox/index.ts";
import { copyWorkspace, listWorkspace } from "../../workspace/copy.ts";
import { MANIFEST } from "../../workspace/walk.ts";
import { EVENTS } from "../directory.ts";
import { pickCheckEnv } from "../plan/preflight.ts";
import { isAmong, isCovered, listHiddenInWorkspace } from "../suite/cases.ts";
import type { SuiteCommand } from "../suite/commands.ts";
import {
  explainUnusable,
  type Grade,
  gradeError,
  gradeFailure,
  gradeProblem,
  PASSED,
} from "./grade.ts";
import {
  createIsAsked,
  findSpoiledFile,
  isInstalled,
  listSpoiledPrograms,
} from "./spoiled-check.ts";
import {
  clearPlace,
  type EndedSuiteCommand,
  runSuiteCommand,
  withCommandScope,
  writeTexts,
} from "./suite-command.ts";
import type { AttemptContext } from "./work-site.ts";

const MAX_SCORE_BYTES = 1024;
const MAX_QUOTED_CHARACTERS = 40;
/** Python loads these before any test, so that one of them can make every test pass. */
const RUNNER_HOOKS =
  /(^|\/)((conftest|pytest|unittest|sitecustomize)\.py|\.?pytest\.(ini|toml))$|^(pytest|unittest)\//;
const NUMBER = /^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/** The grade of a run that succeeded. Throws if it is interrupted, or the machine fails it. */
export async function scoreWorkspace(
  context: AttemptContext,
  changes: RunResult["changes"],
): Promise<Grade> {
  const { check } = context.attempt.pair.files;
  if (!check) return PASSED;
  return withCommandScope(context, (scope) => runCheck(check, changes, context, scope));
}

async function runCheck(
  check: SuiteCommand,
  changes: RunResult["changes"],
  context: AttemptContext,
  scope: RunScope,
): Promise<Grade> {
  const { pair } = context.attempt;
  const { bwrap, payer } = pair.plan;
  const own = scope.directory.path;
  const [scoreFile, kept] = [join(own, "score"), join(context.directory, EVENTS)];
  // A sandbox hides the results, so a confined check gets a copy of the events.
  const events = bwrap ? join(own, EVENTS) : kept;
  if (bwrap && existsSync(kept)) copyFileSync(kept, events);
  removeRivalFiles(changes?.created ?? [], context);
  const argv = await supplyHiddenFiles(check, context, join(own, "suite"));
  const [written = ""] = pair.task.check?.words ?? [];
  if (isInstalled(written, context)) argv[0] = written;
  const [program = ""] = argv;
  const isLeftToAgent = !isAbsolute(program) && !isAmong(pair.task.check?.texts, program);
  // The agent could have made the set-up's program one that always passes.
  if (isLeftToAgent && listSpoiledPrograms(context).includes(normalize(program)))
    return gradeSpoiled(`The agent deleted or changed ${program}, which the check runs.`);
  const env = {
    ...pickToolchains(context.env),
    ...pickVariables(context.env, BASICS),
    HOME: scope.directory.temporary,
    ...pickCheckEnv(pair.task, context.env),
    PROSE_MATRIX_EVENTS: events,
    PROSE_MATRIX_SCORE: scoreFile,
  };
  const request = { settings: pair.settings(), cwd: scope.cwd, env: pair.plan.env };
  using _ = bwrap
    ? confineCheck(
        { bwrap, payer, env, paths: listCheckPaths(check, context), hosts: pair.task.check?.hosts },
        { request, scope },
      )
    : undefined;
  const ended = await runSuiteCommand("check", { ...check, argv }, env, context, scope);
  const isUnusable = ended.ending === "unstartable" || explainUnusable(ended);
  const spoiled = isUnusable && findSpoiledFile(ended, check, changes, context);
  const grade = spoiled
    ? gradeSpoiled(
        `The check ${ended.words}, since the agent left ${spoiled} missing or unfit to run.`,
      )
    : gradeCheck(ended, readScoreFile(scoreFile), pair.task.check?.minScore);
  const full = grade.status === "failed" && context.site.findFullDisk();
  const { exitCode, output } = ended;
  return { ...(full ? gradeProblem(full) : grade), check: { exitCode, output } };
}

function gradeSpoiled(reason: string): Grade {
  return gradeFailure("CHECK_SPOILED", reason);
}

/** Undefined if the check wrote no score. It follows no link, since the agent's code may have left one. */
function readScoreFile(path: string): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  return stats.isFile() && stats.size <= MAX_SCORE_BYTES ? readFileSync(path, "utf8").trim() : "";
}

export function gradeCheck(
  { ending, exitCode, words, output }: EndedSuiteCommand,
  written: string | undefined,
  minScore = 1,
): Grade {
  const score = NUMBER.test(written ?? "") && Number(written) <= 1 ? Number(written) : undefined;
  if (ending === "unstartable") return gradeError("CHECK_UNUSABLE", `The check ${words}.`);
  if (ending === "timed-out") return gradeFailure("CHECK_TIMEOUT", `The check ${words}.`);
  const cause = explainUnusable({ exitCode, output });
  if (cause) return gradeError("CHECK_UNUSABLE", `The check ${words}: ${cause}.`);
  if (exitCode !== 0) return gradeFailure("CHECK_FAILED", `The check ${words}.`, score);
  if (written === undefined) return PASSED;
  if (score === undefined) {
    const quote = JSON.stringify(clip(written, MAX_QUOTED_CHARACTERS));
    const reason = `The check wrote ${quote} to PROSE_MATRIX_SCORE, which is no number from 0 to 1.`;
    return gradeError("CHECK_UNUSABLE", reason);
  }
  if (score >= minScore) return { ...PASSED, score };
  const reason = `The check gave the score ${score}, and min_score is ${minScore}.`;
  return gradeFailure("CHECK_FAILED", reason, score);
}

/** The check sees the case's hidden files, but no results among them. */
function listCheckPaths(
  { argv, files }: SuiteCommand,
  { attempt, hidden }: AttemptContext,
): Record<"readable" | "hidden" | "programs", string[]> {
  const own = attempt.pair.task.hidden;
  const isResults = (path: string): boolean => existsSync(join(path, MANIFEST));
  return {
    readable: [...own, ...files],
    hidden: hidden.filter((path) => !isWithinAny(own, path) || isResults(path)),
    // A program in the workspace may be the agent's link to anywhere.
    programs: argv.slice(0, 1).filter(isAbsolute),
  };
}

/** Removes what the agent added that would run with the hidden tests, unless its task names the file. */
function removeRivalFiles(created: readonly string[], { attempt, site }: AttemptContext): void {
  const { task } = attempt.pair;
  if (!task.check?.files?.length) return;
  const isAsked = createIsAsked(attempt.pair);
  for (const path of created)
    if ((RUNNER_HOOKS.test(path) || isCovered(task, path)) && !isAsked(path))
      clearPlace(site.workspace, join(site.workspace, path));
}

/**
 * Gives a check copies of its `check_files`: run in place, tests would import the suite's code and
 * not the agent's, and leave caches that change the suite. Files that were left out of the workspace
 * go back to their places in it, and any other that an argument names is copied below `aside`.
 * Returns the check's words, which then name the copies.
 */
async function supplyHiddenFiles(
  check: SuiteCommand,
  { attempt, site, out }: AttemptContext,
  aside: string,
): Promise<string[]> {
  const { task } = attempt.pair;
  const inner = listHiddenInWorkspace(task);
  const toSite = (path: string): string =>
    join(site.workspace, relative(task.workspace ?? "", path));
  for (const path of inner) await copyOver(path, site.workspace, toSite(path), out);
  writeTexts(task.check?.texts, site.workspace);

  const moved = new Map<string, string>();
  for (const word of task.hidden.length > 0 ? check.files : []) {
    const real = realpathSync(word);
    if (isWithinAny(inner, real)) moved.set(word, toSite(real));
    else if (isWithinAny(task.hidden, real)) moved.set(word, join(aside, real));
  }
  // All hidden files are copied, since one may load another by a relative path.
  if (moved.values().some((path) => isWithin(aside, path)))
    for (const path of task.hidden) await copyOver(path, aside, join(aside, path), out);
  return check.argv.map((word, index) => (index > 0 && moved.get(word)) || word);
}

async function copyOver(from: string, root: string, to: string, out: string): Promise<void> {
  clearPlace(root, to);
  if (realDirectory(from)) await copyWorkspace(listWorkspace(from, out), to);
  else copyFileSync(from, to, constants.COPYFILE_EXCL);
}
