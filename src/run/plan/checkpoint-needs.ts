// Which runs get a checkpoint, and the options that cannot do without one.
import type { Setting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import type { Access } from "../../harness/adapter.ts";
import { findGit, type GitProgram } from "../../workspace/git.ts";
import type { Target } from "../landing/target.ts";
import type { RunRequest } from "../request.ts";
import { type Draft, describeSetup, type Setup } from "./plan.ts";

export const NO_GIT = "there is no git on PATH";

const NEEDING_ROWS: Setting[] = [general.atomic, general.patch, general.branch];

/** Even under `read`, a verification or an MCP server may write. */
export function canWrite({ access, onlyReads, attachments }: Setup, settings: Settings): boolean {
  const writers = [...access.writable, ...attachments.mcpServers, ...settings.get(general.verify)];
  const isAsked = NEEDING_ROWS.some((row) => settings.get(row));
  return !onlyReads || writers.length > 0 || isAsked;
}

/** The option that needs a checkpoint, in a run that can write. */
function findNeedingRow(settings: Settings): Setting | undefined {
  const fallback = settings.get(general.fallback).length > 0 ? general.fallback : undefined;
  return NEEDING_ROWS.find((row) => settings.get(row)) ?? fallback;
}

export function findRunsGit(access: Access, { env, cwd }: RunRequest): GitProgram | undefined {
  return findGit(env, [cwd, ...access.writable]);
}

/** Throws if an option needs the checkpoint that `cause` rules out. */
export function refuseWithoutCheckpoint(
  settings: Settings,
  cause: string,
  fix = "Mend that, or have git ignore what is large",
): void {
  const row = findNeedingRow(settings);
  if (!row) return;
  const reason = `--${row.flag} needs a checkpoint, but ${cause}.`;
  throw settings.reject(row, reason, `${fix}. Or do without --${row.flag}.`);
}

/** Refuses what can be known without a look at the workspace. */
export async function checkCheckpointNeeds(draft: Draft): Promise<void> {
  const { request } = draft;
  const { settings, recordFailure } = request;
  const setup = describeSetup(draft);
  if (!setup || !findNeedingRow(settings) || !canWrite(setup, settings)) return;
  const refuse = (cause: string, fix: string): void =>
    refuseWithoutCheckpoint(settings, cause, fix);
  if (!settings.get(general.record))
    refuse(`${settings.source(general.record).location} turns the record off`, "Remove that");
  if (recordFailure) refuse(recordFailure, "Set XDG_STATE_HOME to a directory that you may write");
  if (!findRunsGit(setup.access, request)) refuse(NO_GIT, "Install git");
  await planLanding(request, setup.access);
}

/** Where `--patch` and `--branch` will put the changes, if either is given. Throws if they cannot. */
export async function planLanding(
  request: RunRequest,
  access: Access,
  top?: string,
): Promise<Target | undefined> {
  const isAsked = [general.patch, general.branch].some((row) => request.settings.get(row));
  const git = isAsked && findRunsGit(access, request);
  return git ? (await import("../landing/target.ts")).findTarget(request, git, top) : undefined;
}
