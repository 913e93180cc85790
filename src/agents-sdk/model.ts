// The model as the SDK calls it: every request to the provider, and how its reply ended. The SDK itself
// drops the cause of a bad end, and takes any status that it does not know for a success.

import { type ModelRequest, type ModelResponse, OpenAIResponsesModel } from "@openai/agents";
import OpenAI, { APIError } from "openai";
import * as z from "zod/mini";
import { orAbsent } from "../platform/lenient-fields.ts";
import { mendInput } from "./history.ts";
import { type Job, JobFailure } from "./job.ts";
import { type RecordWriter, ToolRecords } from "./record-writer.ts";
import { explainFailure, fetchWholeReply, TransientFailure } from "./request-failure.ts";

const text = orAbsent(z.string());
/** Gateways put an HTTP status here. */
const code = orAbsent(z.union([z.string(), z.int()]));

const withRefusal = z.object({ content: z.array(z.object({ refusal: text })) });

const errorText = z.pipe(
  z.string(),
  z.transform((message) => ({ code: undefined, message })),
);

const replySchema = z.object({
  model: text,
  status: text,
  error: orAbsent(z.union([z.object({ code, message: text }), errorText])),
  incomplete_details: orAbsent(z.object({ reason: text })),
  usage: orAbsent(z.object({ output_tokens: z.int() })),
  output: z.catch(z.array(z.catch(withRefusal, { content: [] })), []),
});

type Reply = z.infer<typeof replySchema>;

/** The codes of a failed reply that a retry may mend. The others are about the request itself. */
const TRANSIENT_ERROR = /server_error|overloaded|slow_down|rate_limit|timeout|^(408|429|5\d\d)$/;

type Stop = [retryable: boolean, words: string];

/** By the reason of an incomplete reply. `$TOKENS` is the most that a reply can have. */
const STOPS = new Map<string, Stop>([
  ["max_output_tokens", [false, "The model's reply reached its output limit of $TOKENS tokens."]],
  ["max_messages", [false, "The model's reply reached the provider's limit of messages."]],
  ["content_filter", [false, "The provider's content filter stopped the model's reply."]],
  ["reasoning_deadline_exceeded", [true, "The model ran out of time for its reasoning."]],
]);

function explainError({ error }: Reply): JobFailure {
  const { code, message } = error ?? {};
  const words = `The provider failed to reply${code ? ` (${code})` : ""}: ${message || "it gave no cause."}`;
  if (code && !TRANSIENT_ERROR.test(`${code}`)) return new JobFailure(words);
  return new TransientFailure(words, { retryable: true });
}

/** Undefined for a complete reply. Some servers send that with no status. */
function findFault(reply: Reply, maxTokens: number): JobFailure | undefined {
  const status = reply.status ?? "completed";
  if (status === "failed" || reply.error?.message) return explainError(reply);
  // llama.cpp calls a reply completed even when it has cut it at the limit.
  const isFull = status === "completed" && (reply.usage?.output_tokens ?? 0) >= maxTokens;
  if (isFull || status !== "completed") {
    const reason = isFull ? "max_output_tokens" : (reply.incomplete_details?.reason ?? status);
    const unfinished: Stop = [true, `The model's reply ended unfinished (${reason}).`];
    const [retryable, words] = STOPS.get(reason) ?? unfinished;
    const message = words.replace("$TOKENS", String(maxTokens));
    return new JobFailure(message, { stop_reason: reason, retryable });
  }
  const refusal = reply.output.flatMap(({ content }) => content).find((part) => part.refusal);
  const fields = { stop_reason: "refusal", retryable: false };
  return refusal && new JobFailure(`The model refused: ${refusal.refusal}`, fields);
}

/** For a model that refuses the default, as one with a limit of 16,384 or a small window does. */
const SMALL_OUTPUT_TOKENS = 12_000;
const REFUSES_LIMIT = /max\w*tokens|(output|completion) tokens|maximum context length/i;
/** A model that does not reason, a server that lacks the field, or reasoning of another account. */
const REFUSES_ENCRYPTION = /encrypted.content|['"`]include['"`]/i;

const EMPTY = { stop_reason: "empty", retryable: true };

/** Sends every request of a run, delegates' too, counts its usage, and enforces --max-turns. */
export class CountingModel extends OpenAIResponsesModel {
  readonly #tools: ToolRecords;
  #maxTokens: number;
  #isEncrypted = true;
  /** Requests go one at a time, so the one after a failure is its retry. */
  #isRetry = false;

  constructor(
    private readonly job: Job,
    private readonly writer: RecordWriter,
  ) {
    // The run's own deadline is the only one: the client's would be 10 minutes, and Bun's 5.
    const timeout = Math.ceil(2000 * job.limits.timeoutSeconds);
    const fetchOptions: object = { timeout: false };
    const { apiKey, model } = job;
    const options = { apiKey, maxRetries: 0, timeout, fetch: fetchWholeReply, fetchOptions };
    super(new OpenAI(options), model);
    this.#tools = new ToolRecords(writer);
    this.#maxTokens = job.limits.maxOutputTokens;
  }

  override async getResponse(request: ModelRequest): Promise<ModelResponse> {
    if (!this.#isRetry) this.#tools.reportResults(request.input);
    const { limits, flagPrefix } = this.job;
    if (this.writer.usage.requests >= limits.maxTurns) {
      const words = `The agent was not done after ${limits.maxTurns} turns; ${flagPrefix}max-turns raises that limit.`;
      throw new JobFailure(words, { error_type: "MaxTurnsExceeded" });
    }
    const response = await this.#send(request);
    // The SDK would send the same request again, and pay for it, until the turns ran out.
    if (response.output.length === 0) throw new JobFailure("The model's reply was empty.", EMPTY);
    this.#tools.reportCalls(response.output);
    return response;
  }

  /** The SDK's one step that has the reply as it came. A reply that fails is billed too. */
  protected override async _fetchResponse(
    request: ModelRequest,
    stream: false,
  ): Promise<OpenAI.Responses.Response> {
    const body = await super._fetchResponse(this.#addTerms(request), stream);
    const reply = replySchema.safeParse(body).data ?? replySchema.parse({});
    const fault = findFault(reply, this.#maxTokens);
    this.writer.countReply(body, reply.model);
    if (!(fault instanceof TransientFailure)) this.writer.usage.requests++;
    if (fault) throw fault;
    return body;
  }

  async #send(request: ModelRequest): Promise<ModelResponse> {
    const isFirst = !this.#isRetry && this.writer.usage.requests === 0;
    this.#isRetry = false;
    this.writer.countTry();
    try {
      return await super.getResponse(request);
    } catch (error) {
      if (this.#giveWay(error)) return this.#send(request);
      this.#isRetry = true;
      throw explainFailure(error, this._client.baseURL, isFirst);
    }
  }

  /** The provider stores nothing, so the model's reasoning must travel with the conversation. */
  #addTerms({ input, modelSettings, ...rest }: ModelRequest): ModelRequest {
    const include = this.#isEncrypted ? ["reasoning.encrypted_content"] : undefined;
    const providerData = { ...modelSettings.providerData, include };
    return {
      ...rest,
      input: typeof input === "string" ? input : mendInput(input, this.#isEncrypted),
      modelSettings: { ...modelSettings, maxTokens: this.#maxTokens, store: false, providerData },
    };
  }

  /** Whether `error` refused a term, which later requests then leave out. */
  #giveWay(error: unknown): boolean {
    if (!(error instanceof APIError) || ![400, 422].includes(error.status)) return false;
    const mayLower = !this.job.isOutputLimitChosen && this.#maxTokens > SMALL_OUTPUT_TOKENS;
    if (mayLower && REFUSES_LIMIT.test(error.message)) this.#maxTokens = SMALL_OUTPUT_TOKENS;
    else if (this.#isEncrypted && REFUSES_ENCRYPTION.test(error.message)) this.#isEncrypted = false;
    else return false;
    return true;
  }
}
