// Prime's agent loop: chat completions, one `ipython` tool, retries and subagents.
import { parseJson } from "../../../../src/platform/parse-json.ts";
import { type Completion, complete, readText } from "./completion.ts";

const RETRY_DELAYS_MS = [200, 400, 800];
const MAX_OUTPUT_TOKENS = 32_000;
const IPYTHON = { type: "function", function: { name: "ipython", parameters: { type: "object" } } };
/** The models for which it speaks another protocol, and calls no tool. */
const TEXT_ONLY_PATHS = { "claude-haiku-4-5": "messages", "gpt-5": "responses" };

export interface Connection {
  model: { provider: string; id: string; baseUrl: string; cost: { input: number; output: number } };
  key: string | undefined;
  system: string;
  cwd: string;
}

type Emit = (record: Record<string, unknown> & { type: string }) => void;

let clock = Date.now();

export class Agent {
  /** Settles when the agent itself is idle. Its subagents may still run. */
  idle = Promise.resolve();
  readonly #chat: object[];

  constructor(
    private readonly connection: Connection,
    private readonly emit: Emit,
  ) {
    this.#chat = [{ role: "system", content: connection.system }];
  }

  prompt(text: string) {
    this.idle = this.idle.then(() => this.#answer(text));
    return this.idle;
  }

  async #answer(text: string) {
    this.emit({ type: "agent_start" });
    this.#chat.push({ role: "user", content: text });
    this.#say({ role: "user", content: [{ type: "text", text }] });
    for (let attempt = 0; ; attempt++) {
      const errorMessage = await this.#loop();
      this.emit({ type: "agent_end", messages: [] });
      const delayMs = RETRY_DELAYS_MS[attempt];
      if (!errorMessage || !delayMs) return;
      this.emit({ type: "auto_retry_start", attempt: attempt + 1, delayMs, errorMessage });
      await Bun.sleep(delayMs);
      this.emit({ type: "agent_start" });
    }
  }

  async #loop() {
    for (;;) {
      this.emit({ type: "turn_start" });
      const completion = await this.#complete();
      const { message, errorMessage } = completion;
      this.#say(this.#replyOf(completion));
      if (!errorMessage) this.#chat.push({ role: "assistant", ...message });
      for (const { id, function: called } of message.tool_calls ?? []) {
        await this.#call(id, called.name, parseJson(called.arguments) ?? { code: "" });
      }
      this.emit({ type: "turn_end" });
      if (!message.tool_calls) return errorMessage;
    }
  }

  #complete() {
    const { model, key } = this.connection;
    const base = `${model.baseUrl.replace(/\/v1$/, "")}/v1`;
    if (TEXT_ONLY_PATHS[model.id])
      return readText(`${base}/${TEXT_ONLY_PATHS[model.id]}`, key, model.id);
    const url = `${base}/chat/completions`;
    const request = { model: model.id, messages: this.#chat, tools: [IPYTHON] };
    return complete(url, key, { ...request, max_tokens: MAX_OUTPUT_TOKENS });
  }

  #replyOf({ message, used, stopReason, errorMessage }: Completion) {
    const { provider, id, cost } = this.connection.model;
    const [input, output] = [used?.prompt_tokens ?? 0, used?.completion_tokens ?? 0];
    const total = (input * cost.input + output * cost.output) / 1e6;
    const calls = (message.tool_calls ?? []).map((call) => ({ type: "toolCall", id: call.id }));
    return {
      role: "assistant",
      content: [...(message.content ? [{ type: "text", text: message.content }] : []), ...calls],
      provider,
      model: id,
      usage: { input, output, cacheRead: 0, cacheWrite: 0, cost: { total } },
      stopReason,
      errorMessage,
    };
  }

  async #call(toolCallId: string, toolName: string, args: { code: string }) {
    this.emit({ type: "tool_execution_start", toolCallId, toolName, args });
    const { text, raised } = await this.#execute(args.code);
    const details = { status: raised ? "error" : "ok" };
    const result = { content: [{ type: "text", text }], details };
    const call = { toolCallId, toolName, isError: false };
    this.emit({ type: "tool_execution_end", ...call, result });
    this.#chat.push({ role: "tool", tool_call_id: toolCallId, content: text });
    this.#say({ role: "toolResult", ...call, ...result });
  }

  /** Of Python it knows `%%bash` cells and `await rlm('task')`. */
  async #execute(code: string) {
    const subtask = /^await rlm\('(.*)'\)$/.exec(code)?.[1];
    if (subtask) {
      this.#delegate(subtask);
      return { text: "admitted", raised: false };
    }
    const shell = Bun.spawn(
      [process.env.PRIME_AGENT_KERNEL_PYTHON ?? "bash", "-c", code.replace(/^%%bash\n/, "")],
      {
        cwd: this.connection.cwd,
        stdio: ["ignore", "pipe", "pipe"],
      },
    );
    const texts = await Promise.all([shell.stdout.text(), shell.stderr.text()]);
    return { text: texts.join(""), raised: (await shell.exited) !== 0 };
  }

  async #delegate(task: string) {
    const id = crypto.randomUUID();
    this.emit({ type: "rlm_child_update", child: { id, status: "running" } });
    await new Agent(this.connection, ({ type, message }) => {
      const childUsage = type === "message_end" && Reflect.get(Object(message), "usage");
      if (childUsage) this.emit({ type: "child_usage_attributed", childUsage });
    }).prompt(task);
    this.emit({ type: "rlm_child_update", child: { id, status: "done" } });
    const details = { kind: "completed_without_reply", childId: id };
    this.emit({ type: "custom_message", customType: "rlm_child_terminal_notice", details });
    this.prompt("A subagent has finished.");
  }

  #say(fields: Record<string, unknown>) {
    const message = { ...fields, timestamp: ++clock };
    this.emit({ type: "message_start", message });
    if (fields.role === "assistant") this.emit({ type: "message_update", message });
    this.emit({ type: "message_end", message });
  }
}
