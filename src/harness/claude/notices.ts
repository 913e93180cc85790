// Reads what Claude reports beside the conversation: a retry, another model or mode, a missing MCP
// server, a rate limit, and its background tasks.
import { problem } from "../../contract/errors.ts";
import type { HarnessEvent, HarnessRecord } from "../adapter.ts";
import type { AuthProfile } from "../auth/profile.ts";
import { classifyProviderFailure } from "../reading/failures.ts";
import { warningEvent } from "../reading/steps.ts";
import type { ClaudeAccess } from "./access.ts";
import { rateLimit, type System, taskStopInput } from "./records.ts";

/** Claude's own delay doubles, up to these bounds. A longer one is the provider's. */
const OWN_FIRST_DELAY_MS = 625;
const OWN_DELAY_MS = 40_000;

export function readRetry(record: System, profileKind: AuthProfile["kind"]): HarnessEvent {
  const { error, error_status: status, attempt, retry_delay_ms: delayMs = 0 } = record;
  const vague = status ? "API error" : "an error with no HTTP status";
  const cause = `${error && error !== "unknown" ? error : vague}${status ? ` (HTTP ${status})` : ""}`;
  // Claude would retry for three minutes. A login may yet refresh its token; a key cannot.
  if (status === 401 && profileKind === "key")
    return { kind: "run.failed", failure: classifyProviderFailure(status, cause) };
  const isTold = delayMs > Math.min(OWN_FIRST_DELAY_MS * 2 ** ((attempt ?? 1) - 1), OWN_DELAY_MS);
  const told = isTold ? `; the provider asks to retry in ${Math.round(delayMs / 1000)} s` : "";
  return warningEvent("HARNESS_RETRY", `Claude is retrying (attempt ${attempt}): ${cause}${told}`);
}

export function readFallback({ original_model, fallback_model, trigger }: System): HarnessEvent {
  const change = `${fallback_model ?? "another model"} in place of ${original_model ?? "its own"}`;
  const cause = trigger ? ` (${trigger})` : "";
  return warningEvent("MODEL_CHANGED", `Claude went on with ${change}${cause}.`);
}

/** Claude drops a mode that it cannot offer, as 2.1.243 drops `auto` on Haiku. */
export function warnOfOtherMode(
  { permissionMode: actual }: System,
  { mode }: ClaudeAccess,
): HarnessEvent[] {
  if (!mode || !actual || actual === mode) return [];
  const message = `Claude runs in the permission mode ${actual}, not ${mode}. Choose another mode or --model.`;
  return [warningEvent("HARNESS_NOTICE", message)];
}

/** Our MCP servers are running, so only something on Claude's side, such as a managed policy, keeps one out. */
export function checkServers(
  { mcp_servers: listed }: System,
  expected: readonly string[],
): HarnessEvent[] {
  const usable = listed.flatMap(({ name, status }) =>
    ["connected", "pending"].includes(status) ? name : [],
  );
  const missing = expected.filter((name) => !usable.includes(name));
  if (missing.length === 0) return [];
  const reason = `Claude did not connect to the MCP server ${missing.join(", ")}, although it is running.`;
  const action = "Check whether Claude's managed or user settings deny MCP servers.";
  return [{ kind: "run.failed", failure: problem("MCP_SERVER_FAILED", { reason, action }) }];
}

/** When the rate limit ends, if the record says that one was hit. */
export function findResetTime(record: HarnessRecord): string | undefined {
  const { status, resetsAt } = rateLimit.safeParse(record).data?.rate_limit_info ?? {};
  return status === "rejected" && resetsAt ? new Date(resetsAt * 1000).toJSON() : undefined;
}

/** The commands and subagents that Claude runs in the background, which the run waits for. */
export class BackgroundTasks {
  /** What each pending task does, by its id. */
  readonly #pending = new Map<string, string>();
  readonly #dismissed = new Set<string>();

  /** `subject` is that of the tool call which started the task, such as its command. */
  start(record: System, subject: string | undefined): HarnessEvent[] {
    // Housekeeping and watchers are no part of the job, and may never end.
    if (record.ambient || record.skip_transcript) return [];
    this.#pending.set(record.task_id ?? "", subject || (record.description ?? ""));
    return [this.#count()];
  }

  /** A task that the model itself stops, such as a server that it has done with, casts no doubt. */
  readCall(tool: string, input: unknown): void {
    if (tool !== "TaskStop") return;
    const { task_id, shell_id } = taskStopInput.safeParse(input).data ?? {};
    this.#dismissed.add(task_id ?? shell_id ?? "");
  }

  end({ task_id, status }: System): HarnessEvent[] {
    const id = task_id ?? "";
    const subject = this.#pending.get(id);
    if (subject === undefined) return [];
    this.#pending.delete(id);
    // Claude answers every finished task with another turn, so any result so far was interim.
    if (status !== "stopped" && status !== "killed")
      return [{ kind: "agent.started" }, this.#count()];
    if (this.#dismissed.delete(id)) return [this.#count()];
    // 2.1.243 stops a command soon after its answer:
    // https://github.com/anthropics/claude-code-action/issues/1531
    const words = `A background task was stopped before it finished${subject ? `: ${subject}` : "."}`;
    return [warningEvent("TASK_STOPPED", words), this.#count()];
  }

  #count(): HarnessEvent {
    return { kind: "tasks.pending", count: this.#pending.size };
  }
}
