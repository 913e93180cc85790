// Tells a check that the agent broke from one that this machine cannot run. An error is left out of
// the statistics, so an agent must not get one by deleting or spoiling a script.

import { existsSync, lstatSync, readlinkSync, statSync, writeFileSync } from "node:fs";
import { basename, join, normalize } from "node:path";
import * as z from "zod/mini";
import { unlessThrown } from "../../contract/errors.ts";
import type { RunResult } from "../../contract/result.ts";
import { readFileUpTo } from "../../platform/bounded-input.ts";
import { readStored } from "../../platform/private-files.ts";
import { ANY_EXECUTE_BIT } from "../../workspace/copy.ts";
import { walkMatches } from "../../workspace/glob.ts";
import type { ReadyPair } from "../plan/preflight.ts";
import { NO_WORKSPACE } from "../suite/cases.ts";
import type { SuiteCommand } from "../suite/commands.ts";
import { type Ended, explainUnusable, type Grade, gradeError, TRY_LATER } from "./grade.ts";
import type { AttemptContext } from "./work-site.ts";

/** In the attempt's directory: the programs that its set-up left, for a check that scores it later. */
const PROGRAMS = "programs.json";
/** Where a set-up installs things. */
const TOOLS = /\/(node_modules|\.?venv|vendor)\//;
const MAX_SCRIPT_BYTES = 1024 * 1024;

/** Undefined unless the path is a program. A copy of the workspace has the same stamps. */
function stamp(path: string): string | undefined {
  return unlessThrown(() => {
    const stats = statSync(path);
    if (!stats.isFile() || !(stats.mode & ANY_EXECUTE_BIT)) return undefined;
    const link = lstatSync(path).isSymbolicLink() ? readlinkSync(path) : "";
    return `${stats.size} ${Math.floor(stats.mtimeMs)} ${link}`;
  });
}

/** Call it after the set-up. What that installs is mostly ignored by git, and so absent from a run's changes. */
export function notePrograms({ site: { workspace }, directory }: AttemptContext): void {
  const stamps: Record<string, string | undefined> = {};
  const skips = (path: string): boolean => path.endsWith("/.git");
  for (const found of walkMatches({ root: workspace, skips, hasLinks: true }, "**"))
    if (found && "stats" in found && Number(found.stats.mode) & ANY_EXECUTE_BIT)
      stamps[found.path] = stamp(join(workspace, found.path));
  writeFileSync(join(directory, PROGRAMS), JSON.stringify(stamps));
}

function readPrograms({ directory }: AttemptContext): Record<string, string> | undefined {
  return readStored(join(directory, PROGRAMS), z.record(z.string(), z.string()));
}

/** Whether the set-up installed this program, which then outranks the user's own beside the matrix file. */
export function isInstalled(word: string, context: AttemptContext): boolean {
  return TOOLS.test(`/${word}`) && Object.hasOwn(readPrograms(context) ?? {}, normalize(word));
}

/** The programs that the agent was given, and that it has deleted, changed or made unfit to run. */
export function listSpoiledPrograms(context: AttemptContext): string[] {
  const { attempt, site } = context;
  const now = (path: string): string | undefined => stamp(join(site.workspace, path));
  const noted = readPrograms(context);
  if (noted) return Object.keys(noted).filter((path) => now(path) !== noted[path]);
  const { entries } = attempt.pair.files.source.workspace;
  return entries.flatMap((one) =>
    one.kind === "file" && (one.mode & ANY_EXECUTE_BIT) !== 0 && !now(one.path) ? one.path : [],
  );
}

function readScript(path: string): string {
  return unlessThrown(() => Buffer.from(readFileUpTo(path, MAX_SCRIPT_BYTES)).toString()) ?? "";
}

function names(text: string, path: string, after: string): boolean {
  const name = basename(path);
  return (
    text.includes(name) && new RegExp(`(?<![\\w.-])${RegExp.escape(name)}${after}`, "m").test(text)
  );
}

/** Says of a file whether the agent's task names it. */
export function createIsAsked({ task, files }: ReadyPair): (path: string) => boolean {
  const paths = [
    ...task.maskedArgv.map((word) => join(task.workspace ?? NO_WORKSPACE, word)),
    ...files.named.map(({ path }) => path),
  ];
  const texts = [...task.argv, ...Object.values(task.texts ?? {}), ...paths.map(readScript)];
  const asked = texts.join("\n");
  return (path) => names(asked, path, "\\b");
}

/** A program in the workspace that the shell missed, and that the task names: the agent was to make it. */
function findUnmade(output: string, { attempt, site }: AttemptContext): string | undefined {
  const isAsked = createIsAsked(attempt.pair);
  return output
    .match(/(?<![\w./-])\.\/\w[\w./-]*(?=['"’]?(: |$))/gm)
    ?.find((path) => !TOOLS.test(path) && !existsSync(join(site.workspace, path)) && isAsked(path));
}

/** For a check that could not run: the file to blame, among those that the agent touched. */
export function findSpoiledFile(
  { exitCode, output }: Ended,
  check: Pick<SuiteCommand, "argv" | "files">,
  changes: RunResult["changes"],
  context: AttemptContext,
): string | undefined {
  const { workspace } = context.site;
  const spoiled = listSpoiledPrograms(context);
  const written = [...(changes?.modified ?? []), ...(changes?.created ?? [])];
  const exits = new RegExp(`exit\\W{1,2}${exitCode}\\b`, "i");
  // Any program may hold an exit with 1 or 2.
  const exiting = (Number(exitCode) < TRY_LATER ? [] : [...spoiled, ...written]).find((path) =>
    exits.test(readScript(join(workspace, path))),
  );
  if (exiting || exitCode === TRY_LATER) return exiting;
  // In any language, a shell puts a colon after the file that it complains of, and make adds a line.
  const touched = [...spoiled, ...(changes?.deleted ?? []), ...written];
  const blamed =
    touched.find((path) => names(output, path, `['"’]?((:\\d+)?: |$)`)) ??
    findUnmade(output, context);
  if (blamed || output.includes(": ")) return blamed;
  // The check has thrown the complaint away, so its own words must tell what it runs.
  const scripts = touched.filter(
    (path) => spoiled.includes(path) || /\.(ba)?sh$/.test(path) || stamp(join(workspace, path)),
  );
  const own = [...check.argv.slice(0, 1), ...check.files].map(readScript);
  const words = [...check.argv, ...own].join("\n");
  return scripts.find((path) => names(words, path, "(?![\\w.-])"));
}

/** The error of a run whose verification could not run, as a check cannot, unless the agent is the cause. */
export function excuseVerification(
  result: RunResult | null,
  context: AttemptContext,
): Grade | undefined {
  const failed = result?.verifications.findLast(({ exitCode }) => exitCode !== 0);
  if (result?.error?.code !== "VERIFY_FAILED" || !failed || !explainUnusable(failed))
    return undefined;
  // An agent that deleted its workspace has left nothing to run.
  if (!existsSync(context.site.workspace)) return undefined;
  const check = { argv: ["", failed.command], files: [] };
  if (findSpoiledFile(failed, check, result.changes, context)) return undefined;
  return gradeError("CHECK_UNUSABLE", String(result.error.details?.reason));
}
