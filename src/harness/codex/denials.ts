// Codex reports a refusal on stderr, without a path. A patch for which it sought approval also
// fails on stdout, with its paths, unless it is a subagent's. The two arrive in either order.
import type { HarnessEvent } from "../adapter.ts";
import { type Policy, remedyFiles, remedyRefusal } from "./remedy.ts";

const UNAPPROVED_PATCH = "approval request failed";

export class Denials {
  /** Unapproved patches on stderr, less those reported from stdout. */
  #unreported = 0;

  constructor(private readonly policy: Policy) {}

  readRefusal(tool: string, words: string): HarnessEvent[] {
    if (words !== UNAPPROVED_PATCH) return [this.#deny(tool, words)];
    this.#unreported++;
    return [];
  }

  readFailedPatch(paths: readonly string[]): HarnessEvent[] {
    const remedy = remedyFiles(this.policy, paths);
    if (!remedy) return [];
    this.#unreported--;
    const message = `Codex may not apply a patch to ${paths.join(", ")}`;
    return [{ kind: "permission.denied", tool: "file_change", message, remedy }];
  }

  /** Reports the patches whose paths never came. */
  flush(): HarnessEvent[] {
    const length = Math.max(this.#unreported, 0);
    this.#unreported = 0;
    return Array.from({ length }, () => this.#deny("file_change", UNAPPROVED_PATCH));
  }

  #deny(tool: string, message: string): HarnessEvent {
    const remedy = remedyRefusal(this.policy, tool, message);
    return { kind: "permission.denied", tool, message, remedy };
  }
}
