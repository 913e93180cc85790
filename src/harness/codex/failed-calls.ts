// The calls of Codex's that did not do their work: those denied for want of permission, and those
// that it lost because they could not start. Codex reports success all the same.

import { accessSync, constants, existsSync, statSync } from "node:fs";
import { followLinks, isWithinAny, listAncestors } from "../../platform/paths.ts";
import type { HarnessEvent } from "../adapter.ts";
import {
  type CommandOutput,
  findBlockedWrite,
  showsText,
  suggestWriting,
} from "../reading/blocked-write.ts";
import { denialEvent, denyHost, warningEvent } from "../reading/steps.ts";
import { type CodexAccess, isWritable } from "./access.ts";
import { findSandboxFault, isRace } from "./own-sandbox.ts";
import type { ToolResult } from "./tool-log.ts";

const REFUSED_COMMAND = /reject command|Rejected\(/;
const REFUSED_HOST = /ProcessFailed \{ message: "Network access to \\"([^\\"]+)\\" was blocked/;
/** Codex's own check of `rm -f`, which `--access workspace` lifts. */
const REFUSED_BY_RULE = /` rejected: /;
/** `--access workspace` keeps these closed, in every directory. */
const GUARDED = /\/\.(git|prose|codex|aws|agents(?!\/prose\/))(\/|$)/;
const MAX_REMEMBERED_WRITES = 1000;

const SPAWN_FAILURE =
  /Failed to create unified exec process: [^\\"\n]*|failed to spawn code-mode host .*/;
/** For a patch that fails, Codex gives no cause, and seeks approval even if it allows the patch. */
const FAILED_PATCH = /^(approval request failed|Exit code: )/;
const HELPER_FAILURE = /fs sandbox helper failed with status .*?: \d+: ([\s\S]*)/;
/** A command that names a sandbox may have printed the sandbox's words itself, so it proves nothing either way. */
const NAMES_A_SANDBOX = /bwrap|bubblewrap|sandbox-exec|codex\S* sandbox/;
const MAX_LOST_CALLS = 100;

export interface LoggedCall extends ToolResult {
  /** The type that the call's record has, or would have. */
  type: string;
  summary: string;
  directory: string;
  /** The files of a patch. */
  paths: string[];
  /** Present if the call ran a command, or read more of one's output. */
  command?: CommandOutput;
}

function isClosed({ grants }: CodexAccess, path: string): boolean {
  return !isWritable(grants, followLinks(path));
}

function suggestOpening(paths: readonly string[], access: CodexAccess): string {
  return suggestWriting(paths, {
    workspace: [access.workspace],
    home: access.userHome,
    toLevel: access.toLevel,
    isReadOnly: access.mode === "read-only",
    isGuarded: (path) => isWithinAny(access.reserved, path) || GUARDED.test(path),
  });
}

/** Without a `level`, it suggests the next one. */
function suggestLevel({ mode, toLevel }: CodexAccess, level?: "workspace"): string {
  if (mode === "danger-full-access") return "No option allows it: Codex refuses this call";
  return `Allow it with ${toLevel[level ?? (mode === "read-only" ? "workspace" : "full")]}`;
}

/** For a call that Codex did not carry out. */
function findDenial(call: LoggedCall, access: CodexAccess): HarnessEvent | undefined {
  const { type, output, paths } = call;
  const isRejected = output.startsWith("patch rejected");
  const isConfined = access.mode !== "danger-full-access";
  if (type === "file_change" && isConfined && (isRejected || FAILED_PATCH.test(output))) {
    const blocked = paths.filter((path) => isClosed(access, path));
    const message = `Codex may not apply a patch to ${paths.join(", ")}`;
    if (blocked.length > 0) return denialEvent(type, message, suggestOpening(blocked, access));
    return isRejected ? denialEvent(type, output, suggestLevel(access)) : undefined;
  }
  const host = /^(command_execution|write_stdin)$/.test(type) && REFUSED_HOST.exec(output)?.[1];
  if (host === "0.0.0.0")
    return denyHost("Codex", host, "Have the agent call its own server as localhost");
  if (host) return denyHost("Codex", host);
  // Codex words a command that it could not start as a rejected one.
  const isRefused = REFUSED_COMMAND.test(output) && !SPAWN_FAILURE.test(output);
  if (type !== "command_execution" || !isRefused) return undefined;
  if (!REFUSED_BY_RULE.test(output)) return denialEvent(type, output, suggestLevel(access));
  const remedy = access.home
    ? suggestLevel(access, "workspace")
    : "Codex allows it only with its login in a file: run `codex -c cli_auth_credentials_store=file login`";
  return denialEvent(type, output, remedy);
}

/** Whether the file, or the place for it, can be written from outside the sandbox. */
function canWrite(path: string): boolean {
  const nearest = listAncestors(path).find((at) => existsSync(at)) ?? path;
  try {
    // This throws if the name is too long.
    statSync(path, { throwIfNoEntry: false });
    accessSync(nearest, constants.W_OK);
    return statSync(nearest).isDirectory() !== (nearest === path);
  } catch {
    return false;
  }
}

export class FailedCalls {
  /** The latest fault of the sandbox that was no race. */
  lastingFault: string | undefined;
  /** Why each call was lost, by its command or files. A second try that works takes it off. */
  readonly #lost = new Map<string, string>();
  #sandboxWorked = false;
  /** A call failed as it would if the sandbox could not start, but may be at fault itself. */
  #suspected = false;
  /** By a command's first line, how many more of its blocked writes the log has shown than the records. */
  readonly #logSurplus = new Map<string, number>();

  constructor(private readonly access: CodexAccess) {}

  /** Returns the call's denial, if it has one. */
  readCall(call: LoggedCall): HarnessEvent[] {
    if (call.command) return this.readCommand(call.command, "log") ?? [];
    if (call.success) {
      this.#sandboxWorked ||= call.type === "file_change";
      this.#lost.delete(call.summary);
      return [];
    }
    const denial = findDenial(call, this.access);
    if (!denial && !call.output.startsWith("Script failed")) this.#checkCallStarted(call);
    return denial ? [denial] : [];
  }

  /**
   * The denial of a command's write: undefined if none was blocked, and empty if it is known already.
   * Both sources are read, since 0.149 cuts a long output in its log, and may lose a quick one in a record.
   */
  readCommand(command: CommandOutput, source: "log" | "record"): HarnessEvent[] | undefined {
    const { access } = this;
    if (command.exitCode === 0) this.#lost.delete(command.text);
    if (access.mode === "danger-full-access") return undefined;
    if (command.exitCode !== undefined) this.#checkCommandStarted(command);
    const { line, path } = findBlockedWrite(command, (at) => isClosed(access, at)) ?? {};
    if (!line) return undefined;
    const [key = ""] = command.text.split("\n", 1);
    const [surplus, step] = [this.#logSurplus.get(key) ?? 0, source === "log" ? 1 : -1];
    if (this.#logSurplus.size < MAX_REMEMBERED_WRITES) this.#logSurplus.set(key, surplus + step);
    if (surplus * step < 0) return [];
    const remedy = suggestOpening(path ? [path] : [], access);
    return [denialEvent("command_execution", `Codex's sandbox blocked a write: ${line}`, remedy)];
  }

  listWarnings(): HarnessEvent[] {
    return [...new Set(this.#lost.values())].map((cause) => warningEvent("COMMAND_LOST", cause));
  }

  /** Whether the sandbox was needed, and may never have started. */
  get doubtsSandbox(): boolean {
    if (this.#sandboxWorked || this.access.mode === "danger-full-access") return false;
    return this.#suspected || this.lastingFault !== undefined;
  }

  #checkCallStarted({ summary, output, directory, paths }: LoggedCall): void {
    const fault = findSandboxFault(HELPER_FAILURE.exec(output)?.[1] ?? "");
    const cause = SPAWN_FAILURE.exec(output)?.[0];
    const isFailedPatch = FAILED_PATCH.test(output) && paths.length > 0;
    if (fault) this.#blameSandbox(summary, fault);
    // A directory that does not exist is the agent's own mistake.
    else if (cause && existsSync(directory))
      this.#lose(summary, `Codex could not start a command: ${cause}`);
    else if (this.access.mode !== "danger-full-access" && isFailedPatch && paths.every(canWrite)) {
      this.#suspected = true;
      const files = paths.join(", ");
      this.#lose(summary, `Codex could not apply a patch to ${files}, and gave no reason.`);
    }
  }

  #checkCommandStarted({ text, exitCode, output }: CommandOutput): void {
    const fault = exitCode !== 0 && findSandboxFault(output);
    if (!fault) this.#sandboxWorked = true;
    else if (NAMES_A_SANDBOX.test(text) || (showsText(text) && !isRace(fault)))
      this.#suspected = true;
    else this.#blameSandbox(text, fault);
  }

  #blameSandbox(call: string, fault: string): void {
    if (!isRace(fault)) this.lastingFault = fault;
    const hint = isRace(fault) ? " (a Codex that runs beside this one can cause that)" : "";
    this.#lose(call, `Codex's sandbox could not start a command: ${fault}${hint}`);
  }

  #lose(call: string, cause: string): void {
    if (this.#lost.size < MAX_LOST_CALLS) this.#lost.set(call, cause);
  }
}
