// Notices the commands and patches that Codex could not start. It reports success all the same.
// A call may be told twice, by a record and by the log, so each cause is reported only once.
import { accessSync, constants, existsSync, statSync } from "node:fs";
import type { Problem } from "../../contract/result.ts";
import { listAncestors } from "../../platform/paths.ts";
import type { HarnessEvent } from "../adapter.ts";
import { warningEvent } from "../reading/steps.ts";
import type { Access } from "./access.ts";
import { explainSandboxFault, findSandboxFault, isRace } from "./sandbox-faults.ts";
import type { SandboxState } from "./sandbox-probe.ts";
import type { ToolResult } from "./tool-log.ts";

export const SPAWN_FAILURE =
  /Failed to create unified exec process: [^\\"\n]*|failed to spawn code-mode host .*/;
const COMMAND_RESULT = /^Process exited with code (-?\d+)\n[\s\S]*?^Output:\n([\s\S]*)/m;
const HELPER_FAILURE = /fs sandbox helper failed with status .*?: \d+: ([\s\S]*)/;
/** Such a command may have printed the sandbox's words itself, so it proves nothing either way. */
const NAMES_A_SANDBOX = /bwrap|bubblewrap|sandbox-exec|codex\S* sandbox/;
const MAX_CAUSES = 100;

/** Whether the file, or the place for it, can be written from outside the sandbox. */
function canWrite(path: string): boolean {
  const nearest = listAncestors(path).find((at) => existsSync(at)) ?? path;
  try {
    accessSync(nearest, constants.W_OK);
    return statSync(nearest).isDirectory() !== (nearest === path);
  } catch {
    return false;
  }
}

export class LostCommands {
  readonly #causes = new Set<string>();
  readonly #sandboxed: boolean;
  #sandboxWorked = false;
  /** A call failed as it would if the sandbox could not start, but may be at fault itself. */
  #suspected = false;
  #lastingFault: string | undefined;

  constructor({ mode }: Access) {
    this.#sandboxed = mode !== "danger-full-access";
  }

  readResult({ success, input, output }: ToolResult): HarnessEvent[] {
    if (success) {
      const [, exitCode, printed = ""] = COMMAND_RESULT.exec(output) ?? [];
      return exitCode ? this.readCommand(input, Number(exitCode), printed) : [];
    }
    const fault = findSandboxFault(HELPER_FAILURE.exec(output)?.[1] ?? "");
    return fault ? this.#blameSandbox(fault) : this.#readSpawnFailure(output);
  }

  readCommand(command: string, exitCode: number, output: string): HarnessEvent[] {
    if (exitCode < 0 && SPAWN_FAILURE.test(output)) return this.#readSpawnFailure(output);
    const fault = this.#sandboxed && exitCode !== 0 && findSandboxFault(output);
    if (fault && !NAMES_A_SANDBOX.test(command)) return this.#blameSandbox(fault);
    if (fault) this.#suspected = true;
    else this.#sandboxWorked = true;
    return [];
  }

  readAppliedPatch(): HarnessEvent[] {
    this.#sandboxWorked = true;
    return [];
  }

  /** For a patch that the mode allows. Codex gives no cause, so we rule out the files themselves. */
  readFailedPatch(paths: readonly string[]): HarnessEvent[] {
    if (!this.#sandboxed || paths.length === 0 || !paths.every(canWrite)) return [];
    this.#suspected = true;
    const files = paths.join(", ");
    return this.#warn(files, `Codex could not apply a patch to ${files}, and gave no reason.`);
  }

  /** The failure of a turn in which the sandbox was needed, and never started. */
  async judge(trySandbox: () => Promise<SandboxState>): Promise<Problem | undefined> {
    if (this.#sandboxWorked || !(this.#suspected || this.#lastingFault)) return undefined;
    const { works, fault = this.#lastingFault } = await trySandbox();
    return fault && !works ? explainSandboxFault(fault) : undefined;
  }

  #readSpawnFailure(words: string): HarnessEvent[] {
    const cause = SPAWN_FAILURE.exec(words)?.[0];
    return cause ? this.#warn(cause, `Codex could not start a command: ${cause}`) : [];
  }

  #blameSandbox(fault: string): HarnessEvent[] {
    const raced = isRace(fault);
    if (!raced) this.#lastingFault = fault;
    const hint = raced ? " (a Codex that runs beside this one can cause that)" : "";
    return this.#warn(fault, `Codex's sandbox could not start a command: ${fault}${hint}`);
  }

  #warn(cause: string, message: string): HarnessEvent[] {
    if (this.#causes.has(cause)) return [];
    if (this.#causes.size < MAX_CAUSES) this.#causes.add(cause);
    return [warningEvent("COMMAND_LOST", message)];
  }
}
