// A scratch home and workspace, a dummy key and a scripted model: all that a rehearsed run can see.
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { resolveSettings } from "../config/resolve-settings.ts";
import { interrupted, RunnerError } from "../contract/errors.ts";
import type { RunResult } from "../contract/result.ts";
import type { Environment, Interrupts } from "../contract/runner.ts";
import type { RawSetting, Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { pickPassed } from "../harness/auth/passed-variables.ts";
import type { AuthProfile } from "../harness/auth/profile.ts";
import type { Harness } from "../harness/harness.ts";
import type { RehearsalNotes } from "../harness/rehearsal-notes.ts";
import { toMarkdownKernel } from "../kernel/markdown-kernel.ts";
import { BASICS, pickVariables } from "../platform/environment.ts";
import { executeRun, isResult } from "../run/execute.ts";
import { SILENT_REPORTER } from "../run/record/event-log.ts";
import {
  type ModelServer,
  type ReceivedRequest,
  type Responder,
  serveModel,
} from "./scripted-model.ts";

const RUN_LIMIT = "60s";

const DUMMY_KEY = "dummy-key-for-the-rehearsal";

export const KERNEL_HEADING = "# Rehearsal kernel";

/** What argv, TOML, JSON and templates are most likely to change. */
export const KERNEL_WORDS = `${KERNEL_HEADING}

"quoted" 'single' \\back\\slash\ttab $HOME $& \`tick\` {{braces}} <tag> & -> é 漢 🙂

    An indented line.`;

/** What a Markdown formatter would change. */
const SPACING = "\n\n\n\nA line break  \n| a   | table |\n";

export const KERNEL = toMarkdownKernel(KERNEL_WORDS + SPACING, "kernel-rehearsal");

/** What all the runs of one qualification share. */
export interface Rehearsal {
  harness: Harness;
  /** The user's options, which outrank the harness's own rehearsal settings. */
  flags: readonly RawSetting[];
  /** The user's environment. A run takes only PATH, TMPDIR, the locale and `--pass-env` names. */
  env: Environment;
  /** Where the scratch homes and workspaces are made. The caller removes it. */
  directory: string;
  interrupts: Interrupts;
}

export interface RehearsedRun {
  result: RunResult;
  requests: readonly ReceivedRequest[];
}

export function chooseRehearsalProfile({ id, authProfiles, rehearsal }: Harness): AuthProfile {
  const wanted = rehearsal?.settings[general.authProfile.key];
  const profile = authProfiles.find((candidate) =>
    wanted ? candidate.id === wanted : candidate.needs && candidate.providerUrl,
  );
  if (profile) return profile;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${id} has no auth profile that can be sent to a scripted model.`,
    action: "Qualify another harness.",
  });
}

/** The scripted model's commands are harmless, and a rehearsal must work where our sandbox cannot start. */
export function listRehearsalSettings({ keeps, rehearsal }: Harness): RehearsalNotes["settings"] {
  const access = !keeps.includes("workspace") && { [general.access.key]: "full" };
  return { ...access, ...rehearsal?.settings };
}

export function toFlags(values: Record<string, RawSetting["value"]>): RawSetting[] {
  const source = { kind: "default", location: "rehearsal" } as const;
  return Object.entries(values).map(([key, value]) => ({ key, value, source }));
}

export function buildSettings({ harness, flags }: Rehearsal, providerUrl?: string): Settings {
  const values = {
    [general.harness.key]: harness.id,
    [general.authProfile.key]: chooseRehearsalProfile(harness).id,
    ...(providerUrl && { [general.providerUrl.key]: providerUrl }),
    [general.timeout.key]: RUN_LIMIT,
    ...listRehearsalSettings(harness),
  };
  const table = { general: Object.values(general), scopes: new Map([[harness.id, harness]]) };
  return resolveSettings(table, { flags: [...flags, ...toFlags(values)], env: {}, files: [] });
}

/** An environment with dummy keys, in which nothing leads to the user's files or accounts. */
export function buildScratchEnvironment(rehearsal: Rehearsal, home: string): Environment {
  const { env, harness } = rehearsal;
  const kept = {
    ...pickVariables(env, [...BASICS, "TMPDIR"]),
    ...pickPassed(env, buildSettings(rehearsal), harness),
  };
  const [names = []] = chooseRehearsalProfile(harness).needs ?? [];
  const keys = names.map((name) => [name, DUMMY_KEY]);
  return { ...kept, HOME: home, ...Object.fromEntries(keys) };
}

export class ScratchRun implements Disposable {
  readonly root: string;
  readonly home: string;
  readonly workspace: string;
  readonly model: ModelServer;

  constructor(
    private readonly rehearsal: Rehearsal,
    respond: Responder,
  ) {
    this.root = mkdtempSync(join(rehearsal.directory, "run-"));
    this.home = join(this.root, "home");
    this.workspace = join(this.root, "workspace");
    for (const directory of [this.home, this.workspace]) mkdirSync(directory);
    this.model = serveModel(respond);
  }

  /** Makes an ordinary run that admits any version. Throws if it cannot start, or the user interrupts. */
  async run(cancel?: AbortSignal): Promise<RehearsedRun> {
    const { stop, kill } = this.rehearsal.interrupts;
    const request = {
      settings: buildSettings(this.rehearsal, this.model.url),
      cwd: this.workspace,
      argv: ["run", "rehearsal.prose.md"],
      env: buildScratchEnvironment(this.rehearsal, this.home),
      interrupts: { stop: cancel ? AbortSignal.any([stop, cancel]) : stop, kill },
      kernel: KERNEL,
      anyVersion: true,
      // The checks judge what happened, and say more than a denial would.
      isChecked: true,
    };
    const ending = await executeRun(request, SILENT_REPORTER);
    if (stop.aborted) throw interrupted(stop);
    if (isResult(ending)) return { result: ending, requests: this.model.requests };
    throw RunnerError.from(ending);
  }

  [Symbol.dispose](): void {
    this.model[Symbol.dispose]();
  }
}
