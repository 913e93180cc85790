// The JSON lines on stdout. Each one carries the usage so far, so a reader can enforce a cap.

import type { AgentOutputItem, ModelRequest } from "@openai/agents";
import * as z from "zod/mini";
import type { Environment } from "../contract/runner.ts";
import { parseJson } from "../platform/parse-json.ts";
import { findHeaderSecrets, findQuerySecrets } from "../secrets/find-secrets.ts";
import { Redactor } from "../secrets/redaction.ts";
import { openaiResponses } from "../wire/openai.ts";

type RecordType = "start" | "tool_call" | "tool_result" | "retry" | "final" | "error";

/** The fields whose values are our own words, which a short key must not garble. */
const OWN_FIELDS = ["error_type", "setup_reason", "name", "permissions", "limits", "usage"];

export class RecordWriter {
  /** What has been used, by the agent and its delegates together. Only answered requests count. */
  readonly usage = { requests: 0, input_tokens: 0, output_tokens: 0, total_tokens: 0 };
  /** When the latest request was sent. */
  triedAt = 0;
  #cachedTokens = 0;
  #tries = 0;
  #requestedModel: string | null = null;
  readonly #observedModels = new Set<string>();
  #redactor = new Redactor([]);
  #written: Promise<unknown> = Promise.resolve();
  #ended = false;

  /** Redacts the route from now on: a provider's error, or a command's output, may hold it. */
  begin(model: string, apiKey: string, env: Environment): void {
    const headers = [...(env.OPENAI_CUSTOM_HEADERS ?? "").matchAll(/^([^:\n]*):\s*(\S.*)/gm)];
    const query = URL.parse(env.OPENAI_BASE_URL ?? "")?.search ?? "";
    this.#requestedModel = model;
    this.#redactor = new Redactor([
      apiKey,
      ...headers.flatMap(([, name = "", value = ""]) => findHeaderSecrets(name, value)),
      ...findQuerySecrets(query),
    ]);
  }

  countTry(): void {
    this.#tries++;
    this.triedAt = performance.now();
  }

  /** Reads the usage of a reply as the meter does. A count that cannot be read adds nothing. */
  countReply(body: unknown, model: string | null | undefined): void {
    if (model) this.#observedModels.add(model);
    const used = openaiResponses.readBill(body)?.tokens;
    this.usage.input_tokens += used?.inputTokens || 0;
    this.usage.output_tokens += used?.outputTokens || 0;
    this.usage.total_tokens = this.usage.input_tokens + this.usage.output_tokens;
    this.#cachedTokens += used?.cachedInputTokens || 0;
  }

  #redact(fields: object): object {
    const redacted = Object.entries(fields).map(([name, value]) => {
      if (OWN_FIELDS.includes(name) || typeof value === "number") return [name, value];
      if (name !== "message") return [name, this.#redactor.value(value)];
      this.#redactor.hear(value);
      return [name, this.#redactor.sentence(value)];
    });
    return Object.fromEntries(redacted);
  }

  write(type: RecordType, fields: object): void {
    if (this.#ended) return;
    const { requests, ...tokens } = this.usage;
    const record = {
      type,
      event: type,
      elapsed_seconds: Math.round(performance.now()) / 1000,
      ...this.#redact(fields),
      usageObservation: {
        startedCallCount: this.#tries,
        completedResponseCount: requests,
        observedTokenTotals: { ...tokens, cached_tokens: this.#cachedTokens },
        // A request that fails or is cut short may still be billed.
        totalRunUsageKnown: false,
      },
      modelIdentity: {
        requested: this.#requestedModel,
        observed: [...this.#observedModels],
        serviceTier: "default",
      },
    };
    this.#written = new Promise((done) =>
      process.stdout.write(`${JSON.stringify(record)}\n`, done),
    );
  }

  /** Writes the last record, and waits until the reader has been given all of it. */
  async end(type: "final" | "error", fields: object): Promise<void> {
    this.write(type, fields);
    this.#ended = true;
    await this.#written;
  }
}

const toolInput = z.partial(z.object({ command: z.string(), task: z.string() }));
const toolOutput = z.union([z.string(), z.object({ text: z.string() })]);
const ownResult = z.record(z.string(), z.unknown());

/** Our tools answer with a JSON object, which images may follow. Anything else is the SDK's complaint. */
function parseToolResult(output: unknown): object {
  const given = toolOutput.safeParse([output].flat()[0]).data ?? "";
  const text = typeof given === "string" ? given : given.text;
  return ownResult.safeParse(parseJson(text)).data ?? { error: text };
}

export interface Said {
  answer: string;
  /** The messages of the phase `commentary`, which only tell what the model is about to do. */
  aside: string;
}

export function splitText(items: readonly AgentOutputItem[]): Said {
  const said = { answer: "", aside: "" };
  for (const item of items) {
    if (item.type !== "message" || item.role !== "assistant") continue;
    const words = item.content.map((part) => (part.type === "output_text" ? part.text : ""));
    said[item.phase === "commentary" ? "aside" : "answer"] += words.join("");
  }
  return said;
}

/**
 * Reports tool calls as they pass to and from the model, so that calls which the SDK refuses
 * (an unknown tool, bad arguments) give the same pair of records as those that run.
 */
export class ToolRecords {
  /** Calls that await a result. Ids may repeat, so a result goes to the last call with its id. */
  readonly #open: { call_id: string }[] = [];
  #children = 0;

  constructor(private readonly writer: RecordWriter) {}

  reportCalls(output: readonly AgentOutputItem[]): void {
    const calls = output.filter((item) => item.type === "function_call");
    const { aside, answer } = splitText(output);
    for (const [index, call] of calls.entries()) {
      const input = toolInput.safeParse(parseJson(call.arguments)).data;
      const child_id = input?.task === undefined ? undefined : `child-${++this.#children}`;
      const fields = { name: call.name, call_id: call.callId, ...input, child_id };
      this.#open.push(fields);
      const text = (index === 0 && aside + answer) || undefined;
      this.writer.write("tool_call", { ...fields, text, arguments: call.arguments });
    }
  }

  reportResults(input: ModelRequest["input"]): void {
    if (typeof input === "string") return;
    const newest = input.slice(input.findLastIndex(({ type }) => type === "function_call"));
    for (const item of newest) {
      if (item.type !== "function_call_result") continue;
      const index = this.#open.findLastIndex(({ call_id }) => call_id === item.callId);
      const [fields] = index < 0 ? [] : this.#open.splice(index, 1);
      if (fields)
        this.writer.write("tool_result", { ...fields, result: parseToolResult(item.output) });
    }
  }
}
