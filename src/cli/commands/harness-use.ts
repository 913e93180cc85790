// `cli harness use`: writes a harness, and the settings that are saved with it, to the user file.
import { resolve } from "node:path";
import { findProjectConfig, readConfigFile } from "../../config/config-files.ts";
import { type Edits, editUserFile } from "../../config/edit-user-file.ts";
import { resolveWorkspace } from "../../config/load-configuration.ts";
import { resolveSettings } from "../../config/resolve-settings.ts";
import { fits } from "../../config/saved-with-harness.ts";
import { locateUserFile, type UserFile } from "../../config/user-file.ts";
import { RunnerError, toProblem } from "../../contract/errors.ts";
import type { HarnessSelection } from "../../contract/reports.ts";
import type { Environment } from "../../contract/runner.ts";
import { listRows, type RawSetting, type Setting, type Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { type Harness, toAdapterId } from "../../harness/harness.ts";
import { checkSavedFor, findChosenHarness, select } from "../../harness/select.ts";
import { createNotices } from "../../output/notices.ts";
import type { Call, Command } from "../command.ts";
import { settingsTable } from "../settings-table.ts";

const savedRows = listRows(settingsTable).filter(({ policy }) => policy.saved !== "no");

/** Saving a choice that something else overrides would only mislead. */
async function checkNotOverridden(
  id: string,
  project: string | null,
  env: Environment,
): Promise<void> {
  const inProject = (project ? await readConfigFile(project, "project-config") : []).find(
    ({ key }) => key === general.harness.key,
  );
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

/** A relative kernel starts beside its file, so a copy of the file elsewhere needs the whole path. */
function anchorKernel({ path, target }: UserFile, saved: readonly RawSetting[]): Edits {
  const kernel = saved.find(({ key }) => key === general.kernel.key);
  if (!kernel || path === target || /^[~/]/.test(String(kernel.value))) return {};
  return { [kernel.key]: resolve(kernel.directory ?? "", String(kernel.value)) };
}

/** Makes a run's checks of the typed settings. A harness with no defaults names what it needs. */
async function checkUsable(harness: Harness, settings: Settings, cwd: string): Promise<void> {
  try {
    await select(harness, settings, cwd, {});
  } catch (error) {
    const problem = toProblem(error);
    const rows = [general.model, general.authProfile];
    const lacks = ({ key, flag }: Setting): boolean =>
      problem.details?.source === `--${flag}` && !settings.given.has(key);
    if (!rows.some(lacks)) throw error;
    const requiredOptions = rows.map(({ flag }) => `--${flag}`);
    throw RunnerError.from({
      ...problem,
      action: `${problem.action} ${harness.id} needs both ${requiredOptions.join(" and ")}.`,
      details: { ...problem.details, requiredOptions, adapterId: toAdapterId(harness) },
    });
  }
}

function resolveTypedSettings(call: Call, id: string): Settings {
  const source = { kind: "flag", location: "ID" } as const;
  const flags = [{ key: general.harness.key, value: id, source }, ...call.flags];
  return resolveSettings(settingsTable, { flags, env: {}, files: [] });
}

async function use(call: Call): Promise<number> {
  const { context } = call;
  const id = call.required("id");
  const cwd = resolveWorkspace(call.flags, context.env);
  const settings = resolveTypedSettings(call, id);
  const harness = findChosenHarness(settings);
  if (harness) await checkUsable(harness, settings, cwd);
  const user = locateUserFile(context.env);
  await checkNotOverridden(id, findProjectConfig(cwd, user.places), context.env);

  const path = user.target;
  const saved = await readConfigFile(user.path, "user-config");
  if (harness) checkSavedFor(harness, [...settings.given.values(), ...saved]);
  const typed = (key: string): string | undefined => {
    const given = settings.given.get(key);
    return given?.source.kind === "flag" ? String(given.value) : undefined;
  };
  const unusable = saved.filter(
    (given) => !typed(given.key) && !fits(given, settingsTable, settingsTable.scopes.get(id)),
  );
  // The last choice's `family` values go unless they are typed again. The others stay if they fit.
  const replaced = savedRows.filter(
    ({ key, policy }) =>
      policy.saved === "family" || typed(key) || unusable.some((given) => given.key === key),
  );
  const edits: Edits = Object.fromEntries(
    [general.harness, ...replaced].map(({ key }) => [key, typed(key)]),
  );
  const changed = editUserFile(user, { ...edits, ...anchorKernel(user, saved) });

  for (const { key } of unusable) {
    const outcome = Object.hasOwn(edits, key)
      ? "was removed"
      : "will fail a run until you remove it";
    createNotices().warn(`${key} in ${path} does not fit ${id}, and ${outcome}.`);
  }
  const schema = "openprose.harness-selection/1";
  const report: HarnessSelection = { schema, harness: id, scope: "user", path, changed };
  context.print(report, [`${changed ? "Saved" : "Already using"} ${id} in ${path}`]);
  return 0;
}

export const harnessUse: Command = {
  meta: { description: "Save a harness as your default" },
  args: {
    id: {
      type: "positional",
      description: "One of those in `prose cli harness list`",
      suggestions: [...settingsTable.scopes.keys()],
    },
  },
  runnerOptions: [...savedRows, general.cwd].map(({ flag }) => flag),
  examples: [
    "prose cli harness use claude --native-profile claude-workspace-tools --permission-mode acceptEdits",
    "prose cli harness use codex --auth-profile openai-api-key --permission-mode workspace-write",
  ],
  run: use,
};
