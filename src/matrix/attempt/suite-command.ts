// Runs a case's `setup` or `check` in the attempt's workspace, and keeps what it prints, redacted,
// in setup.log or check.log. It puts their files there too, over whatever is in the way, and follows no link.
import { chmodSync, existsSync, lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { interrupted, RunnerError } from "../../contract/errors.ts";
import type { Environment } from "../../contract/runner.ts";
import { toMilliseconds } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import { inheritEnvironment } from "../../harness/auth/child-environment.ts";
import { listSecrets } from "../../harness/auth/route.ts";
import { pickAbsolutePath, pickVariables } from "../../platform/environment.ts";
import { PRIVATE_DIRECTORY_MODE } from "../../platform/private-files.ts";
import { removeTree } from "../../platform/remove-tree.ts";
import { describeEnding } from "../../process/guardian-protocol.ts";
import { type RunScope, withScope } from "../../process/run-scope.ts";
import { runUserCommand } from "../../process/user-command.ts";
import { listShownTokens } from "../../sandbox/index.ts";
import { findSecrets } from "../../secrets/find-secrets.ts";
import { Redactor } from "../../secrets/redaction.ts";
import { isAmong, type Texts } from "../suite/cases.ts";
import {
  type CommandKey,
  describeMissingInterpreter,
  type SuiteCommand,
} from "../suite/commands.ts";
import { type Grade, gradeError } from "./grade.ts";
import { notePrograms } from "./spoiled-check.ts";
import type { AttemptContext } from "./work-site.ts";

const MAX_QUOTED_CHARACTERS = 4000;

export interface EndedSuiteCommand {
  ending: "exited" | "timed-out" | "unstartable";
  exitCode: number | null;
  /** How the command ended, in words that follow "The check". */
  words: string;
  /** The start and the end of what it printed. */
  output: string;
}

/** Makes a real directory of each part of `path`, since the agent may have left a link on the way. */
function clearWay(root: string, path: string): void {
  if (path !== root) clearWay(root, dirname(path));
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) chmodSync(path, stats.mode | PRIVATE_DIRECTORY_MODE);
  else {
    removeTree(path);
    mkdirSync(path);
  }
}

/** Makes room for a new file at `path`, which lies below `root`. */
export function clearPlace(root: string, path: string): void {
  clearWay(root, dirname(path));
  removeTree(path);
}

/** Writes some of a case's `files`. One that begins with `#!` can be run. */
export function writeTexts(texts: Texts | undefined, workspace: string): void {
  for (const [name, text] of Object.entries(texts ?? {})) {
    const path = join(workspace, name);
    clearPlace(workspace, path);
    writeFileSync(path, text, { flag: "wx", mode: text.startsWith("#!") ? 0o777 : 0o666 });
  }
}

/**
 * Writes the agent's `files`, and runs the set-up. That has the agent's environment less the
 * credential, and no sandbox, so that it can install things.
 */
export async function setUp(context: AttemptContext): Promise<Grade | undefined> {
  const { files, plan, settings, task } = context.attempt.pair;
  const { setup, check } = files;
  const { workspace } = context.site;
  writeTexts(task.texts, workspace);
  if (!setup) return undefined;
  const env = inheritEnvironment(plan.env, settings(), plan.harness);
  const { exitCode, words, output } = await withCommandScope(context, (scope) =>
    runSuiteCommand("setup", setup, env, context, scope),
  );
  if (exitCode !== 0) return gradeError("SETUP_FAILED", `The set-up ${words}.\n${output}`.trim());
  notePrograms(context);
  const [program] = check?.argv ?? [];
  if (!program || existsSync(resolve(workspace, program)) || isAmong(task.check?.texts, program))
    return undefined;
  const reason = `The check runs ${program}, which is not beside the matrix file, and which the set-up did not make.`;
  return gradeError("SETUP_FAILED", reason);
}

export function withCommandScope<Value>(
  { site, env }: AttemptContext,
  use: (scope: RunScope) => Promise<Value>,
): Promise<Value> {
  return withScope({ cwd: site.workspace, env }, (scope) => {
    scope.guardian.tell("removeAfterOwner", site.root);
    return use(scope);
  });
}

/** Throws if it is interrupted, or the machine fails it. */
export async function runSuiteCommand(
  key: CommandKey,
  command: SuiteCommand,
  given: Environment,
  context: AttemptContext,
  scope: RunScope,
): Promise<EndedSuiteCommand> {
  const { attempt, site, interrupts, progress, directory } = context;
  const { plan } = attempt.pair;
  const settings = attempt.pair.settings();
  const own = {
    PATH: pickAbsolutePath(given) || "/usr/bin:/bin",
    TMPDIR: scope.directory.temporary,
    PROSE_MATRIX_CASE: attempt.case,
    PROSE_MATRIX_CELL: attempt.cell,
    PROSE_MATRIX_ATTEMPT: String(attempt.attempt),
  };
  const env = pickVariables({ ...given, ...own, ...site.variables }, ["*"]);
  // The command gets no key, but may print a file in which the agent left one.
  const secrets = [
    ...listSecrets(plan.env, settings, plan),
    ...listShownTokens(settings.paths(general.allowRead, scope.cwd)),
    ...Object.entries(env).flatMap((pair) => findSecrets(...pair)),
  ];
  const [limitMs, redactor] = [toMilliseconds(command.timeout), new Redactor(secrets)];

  progress.doing(attempt, key);
  const { argv } = command;
  const ended = await runUserCommand({ argv, env, limitMs, interrupts, redactor }, scope);
  const { exit, startFailure } = ended;
  if (interrupts.stop.aborted) throw interrupted(interrupts.stop);
  if (exit?.hostFailure) throw RunnerError.from(exit.hostFailure);
  writeFileSync(join(directory, `${key}.log`), ended.output.text);

  const output = Bun.stripANSI(ended.output.shorten(MAX_QUOTED_CHARACTERS)).trim();
  if (!exit) {
    const words = `was still running after ${command.timeout}`;
    return { ending: "timed-out", exitCode: null, words, output };
  }
  const obstacle =
    exit.code !== 0 && (describeMissingInterpreter(command, env) ?? startFailure ?? exit.failure);
  if (obstacle) {
    const words = `could not be started: ${obstacle.replace(/\.$/, "")}`;
    return { ending: "unstartable", exitCode: null, words, output };
  }
  return { ending: "exited", exitCode: exit.code, words: describeEnding(exit), output };
}
