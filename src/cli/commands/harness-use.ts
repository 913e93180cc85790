// `cli harness use`: writes a harness, and the settings that are saved with it, to the user file.
// No other code writes that file.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { stringify } from "smol-toml";
import {
  findProjectConfig,
  locateUserFile,
  readConfigFile,
  resolveWorkspace,
  type UserFile,
} from "../../config/load-configuration.ts";
import { fitsScope, isOwnKey, resolveSettings } from "../../config/resolve-settings.ts";
import { findKeyLine, parseToml, readTomlFile } from "../../config/toml-file.ts";
import { guardWrite, RunnerError, toProblem } from "../../contract/errors.ts";
import type { HarnessSelection } from "../../contract/reports.ts";
import type { Environment } from "../../contract/runner.ts";
import {
  judgeSavedValue,
  listRows,
  type RawSetting,
  type Settings,
} from "../../contract/setting.ts";
import { ACCESS_KEYS, general } from "../../contract/settings.ts";
import { type Harness, toAdapterId } from "../../harness/harness.ts";
import { checkSavedFor, findChosenHarness, select } from "../../harness/select.ts";
import { loadKernelAtHand } from "../../kernel/choose-kernel.ts";
import { createNotices } from "../../output/notices.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { findRealPath } from "../../platform/paths.ts";
import { writePrivateFile } from "../../platform/private-files.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { type Call, type Command, positional } from "../command.ts";
import { settingsTable } from "../options.ts";
import { qualifyIfUnlisted } from "./harness-qualify.ts";

/** A value sets its key; undefined removes it. */
type Edits = Readonly<Record<string, string | undefined>>;

const ONE_LINE_STRING = /^[^=]+=\s*(?:"(?:[^"\\]|\\.)*"|'[^']*')(\s*(?:#.*)?)$/;
/** Where harnesses and installers put skills, in HOME or in a project. */
const SKILL_PLACES = [".agents", ".claude", ".codex", ".gemini", ".config/opencode"];

const savedRows = listRows(settingsTable).filter(({ policy }) => policy.saved);

function applyEdits(path: string, text: string, edits: Edits): string {
  const lines = text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
  for (const [key, value] of Object.entries(edits)) {
    const assignment = value === undefined ? "" : stringify({ [key]: value }).trim();
    const index = findKeyLine(lines, key);
    if (index === -1) {
      if (assignment) lines.push(assignment);
      continue;
    }
    const comment = ONE_LINE_STRING.exec(lines[index] ?? "")?.[1];
    if (comment === undefined) {
      throw new RunnerError("CONFIG_INVALID", {
        reason: `${key} is not a quoted value on one line, so it cannot be replaced safely.`,
        source: `${path}:${index + 1}`,
        action: "Remove that setting, and run the command again.",
      });
    }
    const line = (assignment + comment).trim();
    lines.splice(index, 1, ...(line ? [line] : []));
  }
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  return lines.map((line) => line + newline).join("");
}

/**
 * Changes some keys and keeps the other keys and the comments. Says whether anything changed.
 * A new `target` starts as a copy of the file that it will outrank.
 */
function editUserFile({ path, target }: UserFile, edits: Edits): boolean {
  const before = existsSync(path) ? readTomlFile(path) : parseToml(path, "");
  const after = parseToml(path, applyEdits(path, before.text, edits));
  if (target === path && Bun.deepEquals(before.table, after.table)) return false;
  // A dotfiles manager may have made the file a symlink, which must stay one.
  const write = (): void => writePrivateFile(findRealPath(target) ?? target, after.text);
  const action = "Make its directory writable, or set PROSE_CONFIG_DIR to one that is.";
  guardWrite(target, write, "CONFIG_INVALID", { source: target, action });
  return true;
}

function fitsHarness(given: RawSetting, id: string): boolean {
  return fitsScope(given, settingsTable, settingsTable.scopes.get(id));
}

/** Saving a choice that something else overrides would only mislead. */
async function checkNotOverridden(
  id: string,
  project: string | null,
  env: Environment,
): Promise<void> {
  const values = project ? await readConfigFile(project, "project-config") : [];
  const inProject = values.find(({ key }) => key === general.harness.key);
  const variable = { kind: "environment", location: "PROSE_HARNESS" };
  const other = env.PROSE_HARNESS ? { value: env.PROSE_HARNESS, source: variable } : inProject;
  if (!other || other.value === id) return;
  const { kind, location } = other.source;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${location} chooses ${other.value}, which would override your own config file.`,
    source: location,
    action: "Change or remove it, and run the command again.",
    selectedHarness: id,
    effectiveHarness: other.value,
    effectiveHarnessSource: { kind, location },
  });
}

/** Makes a run's checks of the typed settings. A harness with no defaults names what it needs. */
async function checkUsable(harness: Harness, settings: Settings, cwd: string): Promise<void> {
  try {
    await select(harness, settings, cwd, {});
  } catch (error) {
    const problem = toProblem(error);
    // That depends on the key and the programs that a run finds, and no environment is given here.
    if (problem.code === "SANDBOX_UNAVAILABLE") return;
    const rows = [general.model, general.authProfile];
    const blamed = rows.find(({ flag }) => problem.details?.source === `--${flag}`);
    if (!blamed || settings.given.has(blamed.key)) throw error;
    const requiredOptions = rows.map(({ flag }) => `--${flag}`);
    throw RunnerError.from({
      ...problem,
      action: `${problem.action} ${harness.id} needs both ${requiredOptions.join(" and ")}.`,
      details: { ...problem.details, requiredOptions, adapterId: toAdapterId(harness) },
    });
  }
}

/** A kernel's path is saved whole, since a relative one would start beside the file. */
function readTyped(settings: Settings, cwd: string): Edits {
  const typed = [...settings.given.values()]
    .filter(({ key, source }) => source.kind === "flag" && savedRows.some((row) => row.key === key))
    .map(({ key, value }) => [key, String(value)]);
  const [kernel] = settings.paths(general.kernel, cwd);
  return { ...Object.fromEntries(typed), ...(kernel && { kernel }) };
}

/** The last choice's `family` values go unless they are typed again. The others stay if they fit. */
function isReplaced(given: RawSetting, typed: Edits, id: string): boolean {
  const row = savedRows.find(({ key }) => key === given.key);
  if (!row) return false;
  const isRival = ACCESS_KEYS.includes(given.key) && ACCESS_KEYS.some((key) => key in typed);
  return isRival || judgeSavedValue(row, given.value) === "family" || !fitsHarness(given, id);
}

/** Says whether the file changed, and warns of what it holds that this harness cannot use. */
function save(id: string, typed: Edits, user: UserFile, saved: readonly RawSetting[]): boolean {
  const edits: Record<string, string | undefined> = { [general.harness.key]: id };
  for (const given of saved) if (isReplaced(given, typed, id)) edits[given.key] = undefined;
  // A relative kernel starts beside its file, so a copy of the file elsewhere needs the whole path.
  const kernel = saved.find(({ key }) => key === general.kernel.key);
  if (kernel && user.path !== user.target && !/^[~/]/.test(String(kernel.value)))
    edits[kernel.key] = resolve(kernel.directory ?? "", String(kernel.value));
  const changed = editUserFile(user, Object.assign(edits, typed));
  for (const given of saved.filter((one) => !edits[one.key] && !fitsHarness(one, id))) {
    const isRemoved = Object.hasOwn(edits, given.key);
    if (!isRemoved && isOwnKey(given, settingsTable)) continue;
    const outcome = isRemoved ? "was removed" : "will fail a run until you remove it";
    createNotices().warn(`${given.key} in ${user.target} does not fit ${id}, and ${outcome}.`);
  }
  return changed;
}

function findInstalledSkill(cwd: string, env: Environment): string | undefined {
  return [homeDirectory(env), cwd]
    .flatMap((root) => SKILL_PLACES.map((place) => join(root, place, "skills/open-prose")))
    .find((directory) => existsSync(join(directory, "SKILL.md")));
}

async function use(call: Call): Promise<number> {
  const { context } = call;
  const { env } = context;
  const id = call.required("id");
  const cwd = resolveWorkspace(call.flags, env);
  const source = { kind: "flag", location: "ID" } as const;
  const flags = [{ key: general.harness.key, value: id, source }, ...call.flags];
  const home = homeDirectory(env);
  const settings = resolveSettings(settingsTable, { flags, env: {}, files: [], home });
  const harness = findChosenHarness(settings);
  if (harness) await checkUsable(harness, settings, cwd);
  await loadKernelAtHand(settings, cwd);
  const user = locateUserFile(env);
  await checkNotOverridden(id, findProjectConfig(cwd, user.places), env);
  const saved = await readConfigFile(user.path, "user-config");
  if (harness) checkSavedFor(harness, [...settings.given.values(), ...saved]);
  const qualifiedVersion = harness && (await qualifyIfUnlisted(harness, settings, context));

  const typed = readTyped(settings, cwd);
  const [path, changed] = [user.target, save(id, typed, user, saved)];
  const hasKernel = typed.kernel || saved.some(({ key }) => key === general.kernel.key);
  const installedSkill = hasKernel ? undefined : findInstalledSkill(cwd, env);
  const report: HarnessSelection = {
    schema: "openprose.harness-selection/1",
    harness: id,
    scope: "user",
    path,
    changed,
    qualifiedVersion,
    installedSkill,
  };
  const lines = [`${changed ? "Saved" : "Already using"} ${id} in ${path}`];
  if (installedSkill)
    lines.push(
      `The OpenProse skill is installed. To run it in place of the published kernel, add ${shellWords(["--kernel", installedSkill])} to this command or to a run.`,
    );
  context.print(report, lines);
  return 0;
}

export const harnessUse: Command = {
  meta: { description: "Save a harness as your default" },
  args: {
    id: positional("One of those in `prose cli harness list`", {
      suggestions: [...settingsTable.scopes.keys()],
    }),
  },
  runnerOptions: [...savedRows, general.cwd].map(({ flag }) => flag),
  examples: [
    "prose cli harness use claude --access workspace",
    "prose cli harness use codex --auth-profile openai-api-key --access workspace",
  ],
  run: use,
};
