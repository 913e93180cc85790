// The exchange that Prime and OMP share: ask for the state, check it, send the task, listen.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { Choice, HarnessRecord, Step } from "../adapter.ts";
import { reading, warning } from "../steps.ts";
import { hasPrices, type Model, selectionFailure } from "./model.ts";
import * as records from "./records.ts";
import { failureOf, requestFailure, statusOf, Transcript } from "./transcript.ts";

const STATE_ID = "prose.state";
const PROMPT_ID = "prose.prompt";

/** These only show something. Every other request waits for a person. */
const DISPLAY_METHODS = ["setWidget", "notify", "setStatus", "setTitle", "set_editor_text"];

export interface Setup {
  choice: Choice;
  model: Model;
  task: string;
}

export function command(fields: object): Step {
  return { kind: "stdin.write", text: `${JSON.stringify(fields)}\n` };
}

export function failed(failure: Problem): Step[] {
  return [{ kind: "run.failed", failure }];
}

export function malformed(reason: string): Problem {
  return problem("PROTOCOL_MALFORMED", { reason });
}

/** Each of these repeats all that has arrived so far, cut wherever a chunk happened to end. */
export function isPartial({ type }: HarnessRecord): boolean {
  return type === "message_start" || String(type).endsWith("_update");
}

export class Conversation {
  readonly transcript = new Transcript();
  /** Set once it has been checked, which is when the task is sent. */
  state: records.State | undefined;

  constructor(
    private readonly setup: Setup,
    private readonly checkState?: (state: records.State) => Problem | undefined,
  ) {}

  begin(): Step[] {
    return [command({ id: STATE_ID, type: "get_state" })];
  }

  /** Unknown records are ignored, and so is `agent_end`, which each harness means differently. */
  read(record: HarnessRecord): Step[] {
    const { transcript } = this;
    switch (record.type) {
      case "response":
        return reading(records.response, record, (response) => this.#response(response));
      case "agent_start":
        if (this.state) return [{ kind: "turn.started" }];
        return failed(malformed("The agent started before it was sent a task."));
      case "message_end":
        return this.#messageEnd(record);
      case "tool_execution_start":
        return reading(records.toolStart, record, (start) => transcript.toolStarted(start));
      case "tool_execution_end":
        return reading(records.toolEnd, record, (end) => transcript.toolEnded(end));
      case "auto_retry_start":
        return reading(records.retry, record, ({ errorMessage }) => [
          warning("HARNESS_RETRY", errorMessage),
        ]);
      case "extension_ui_request":
        return reading(records.uiRequest, record, ({ method, title }) => {
          if (DISPLAY_METHODS.includes(method)) return [];
          const reason = `The harness waits for a person (${title ?? method}), and nobody is there.`;
          return failed(problem("HARNESS_FAILED", { reason }));
        });
      default:
        return [];
    }
  }

  #response({ id, command: name, success, error, data }: records.Response): Step[] {
    // A command that the harness cannot parse is refused without an id.
    if (id && id !== STATE_ID && id !== PROMPT_ID) return [];
    if (!success) return failed(requestFailure(error ?? `The harness refused ${name}.`));
    return id === STATE_ID && !this.state ? this.#prompt(data) : [];
  }

  #prompt(data: unknown): Step[] {
    const { choice, model, task } = this.setup;
    const { data: state, error } = records.freshState.safeParse(data);
    if (!state) {
      const field = error.issues[0]?.path.join(".") || "form";
      return failed(malformed(`The harness's state has an unexpected ${field}.`));
    }
    const failure = selectionFailure(model, state.model, choice) ?? this.checkState?.(state);
    if (failure) return failed(failure);
    this.state = state;
    this.transcript.priced = hasPrices(state.model);
    return [command({ id: PROMPT_ID, type: "prompt", message: task })];
  }

  #messageEnd(record: HarnessRecord): Step[] {
    const role = records.withRole.safeParse(record).data?.message.role;
    if (role !== "assistant" && role !== "toolResult") return [];
    return reading(records.withMessage, record, ({ message }) => [
      ...this.transcript.heard(message),
      ...(message.role === "assistant" ? this.#rejectedKey(message) : []),
    ]);
  }

  /** A retry may refresh a login, but none mends a key. */
  #rejectedKey(reply: records.AssistantMessage): Step[] {
    const rejected = statusOf(reply) === 401 && this.setup.choice.auth.profile.route === "key";
    const failure = rejected && failureOf(reply);
    return failure ? failed(failure) : [];
  }
}
