// `cli harness use`: writes a harness, and the settings that are saved with it, to the user file.
import { findProjectConfig, locateUserConfig, readConfigFile } from "../../config/config-files.ts";
import { type Edits, editUserFile } from "../../config/edit-user-file.ts";
import { resolveWorkspace } from "../../config/load-configuration.ts";
import { resolveSettings } from "../../config/resolve-settings.ts";
import { fits } from "../../config/saved-with-harness.ts";
import { RunnerError } from "../../contract/errors.ts";
import type { HarnessSelection } from "../../contract/reports.ts";
import type { Environment } from "../../contract/runner.ts";
import { listRows, type Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { findChosenHarness, select } from "../../harness/select.ts";
import { createNotices } from "../../output/notices.ts";
import type { Call, Command } from "../command.ts";
import { settingsTable } from "../settings-table.ts";

const savedRows = listRows(settingsTable).filter(({ policy }) => policy.saved !== "no");

/** Saving a choice that something else overrides would only mislead. */
async function checkNotOverridden(id: string, cwd: string, env: Environment): Promise<void> {
  const project = findProjectConfig(cwd);
  const inProject = (project ? await readConfigFile(project, "project-config") : []).find(
    ({ key }) => key === general.harness.key,
  );
  const [other, source] = env.PROSE_HARNESS
    ? [env.PROSE_HARNESS, "PROSE_HARNESS"]
    : [inProject?.value, inProject?.source.location];
  if (other === undefined || other === id) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${source} chooses ${other}, which would override your own config file.`,
    source,
    action: "Change or remove it, and run the command again.",
  });
}

function resolveTypedSettings(call: Call, id: string): Settings {
  const source = { kind: "flag", location: "ID" } as const;
  const flags = [{ key: general.harness.key, value: id, source }, ...call.flags];
  return resolveSettings(settingsTable, { flags, env: {}, files: [] });
}

async function use(call: Call): Promise<number> {
  const { context } = call;
  const id = call.required("id");
  const cwd = resolveWorkspace(call.flags);
  const settings = resolveTypedSettings(call, id);
  const harness = findChosenHarness(settings);
  if (harness) await select(harness, settings, cwd, {});
  await checkNotOverridden(id, cwd, context.env);

  const path = locateUserConfig(context.env);
  const typed = (key: string): string | undefined => {
    const given = settings.given.get(key);
    return given?.source.kind === "flag" ? String(given.value) : undefined;
  };
  const unusable = (await readConfigFile(path, "user-config")).filter(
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
  const changed = editUserFile(path, edits);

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
