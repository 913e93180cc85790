// Codex reports a refusal on stderr, without a path. A patch for which it sought approval also
// fails on stdout, with its paths, unless it is a subagent's. The two arrive in either order.
import type { HarnessEvent } from "../adapter.ts";
import type { Access } from "./access.ts";
import { SPAWN_FAILURE } from "./lost-commands.ts";
import { remedyFiles, remedyRefusal } from "./remedy.ts";

const TOOL_ERROR = /tools::router: error=(.*)/;
const UNAPPROVED_PATCH = "approval request failed";
const REFUSED_PATCH = /^(patch rejected|approval request failed)/;
const REFUSED_COMMAND = /reject command|Rejected\(/;

export class Denials {
  /** How many unapproved patches stderr has shown, less those already reported from stdout. */
  #unreported = 0;

  constructor(private readonly access: Access) {}

  readStderr(line: string): HarnessEvent[] {
    const words = TOOL_ERROR.exec(line)?.[1] ?? "";
    // Codex words a command that it could not start as a rejected one.
    if (SPAWN_FAILURE.test(words)) return [];
    if (words === UNAPPROVED_PATCH) this.#unreported++;
    else if (REFUSED_PATCH.test(words)) return [this.deny("file_change", words)];
    else if (REFUSED_COMMAND.test(words)) return [this.deny("command_execution", words)];
    return [];
  }

  readFailedPatch(paths: readonly string[]): HarnessEvent[] {
    // Codex also seeks approval when a patch that it allows fails, which is no denial.
    this.#unreported--;
    const remedy = remedyFiles(this.access, paths);
    if (!remedy) return [];
    const message = `Codex may not apply a patch to ${paths.join(", ")}`;
    return [{ kind: "permission.denied", tool: "file_change", message, remedy }];
  }

  /** Reports the unapproved patches whose paths never came on stdout. */
  flush(): HarnessEvent[] {
    const length = Math.max(this.#unreported, 0);
    this.#unreported = 0;
    return Array.from({ length }, () => this.deny("file_change", UNAPPROVED_PATCH));
  }

  deny(tool: string, message: string): HarnessEvent {
    const remedy = remedyRefusal(this.access, tool, message);
    return { kind: "permission.denied", tool, message, remedy };
  }
}
