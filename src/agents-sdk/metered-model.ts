import { type ModelRequest, type ModelResponse, OpenAIResponsesModel } from "@openai/agents";
import OpenAI from "openai";
import { Failure } from "./failure.ts";
import type { Job } from "./job.ts";
import type { RecordWriter } from "./record-writer.ts";
import { findFault, parseReply } from "./reply.ts";
import { explainFailure, TransientFailure } from "./request-failure.ts";
import { RequestTerms } from "./request-terms.ts";
import { ToolRecords } from "./tool-records.ts";
import { fetchWholeReply } from "./whole-reply.ts";

const EMPTY = { stop_reason: "empty", retryable: true };

/** Sends every request of a run, delegates' too, counts its usage, and enforces --max-turns. */
export class MeteredModel extends OpenAIResponsesModel {
  readonly #tools: ToolRecords;
  readonly #terms: RequestTerms;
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
    super(
      new OpenAI({ apiKey, maxRetries: 0, timeout, fetch: fetchWholeReply, fetchOptions }),
      model,
    );
    this.#tools = new ToolRecords(writer);
    this.#terms = new RequestTerms(job);
  }

  override async getResponse(request: ModelRequest): Promise<ModelResponse> {
    if (!this.#isRetry) this.#tools.reportResults(request.input);
    const { limits, flagPrefix } = this.job;
    if (this.writer.usage.requests >= limits.maxTurns) {
      const words = `The agent was not done after ${limits.maxTurns} turns; ${flagPrefix}max-turns raises that limit.`;
      throw new Failure("MaxTurnsExceeded", words);
    }
    const response = await this.#send(request);
    // The SDK would send the same request again, and pay for it, until the turns ran out.
    if (response.output.length === 0)
      throw new Failure("ExecutionError", "The model's reply was empty.", EMPTY);
    this.#tools.reportCalls(response.output);
    return response;
  }

  /** The SDK's one step that has the reply as it came. A reply that fails is billed too. */
  protected override async _fetchResponse(
    request: ModelRequest,
    stream: false,
  ): Promise<OpenAI.Responses.Response> {
    const sentAt = performance.now();
    const body = await super._fetchResponse(this.#terms.apply(request), stream);
    const reply = parseReply(body);
    const fault = findFault(reply, this.#terms.maxTokens, performance.now() - sentAt);
    this.writer.countTokens(reply);
    if (!(fault instanceof TransientFailure)) this.writer.usage.requests++;
    if (fault) throw fault;
    return body;
  }

  async #send(request: ModelRequest): Promise<ModelResponse> {
    const isFirst = !this.#isRetry && this.writer.usage.requests === 0;
    const sentAt = performance.now();
    this.#isRetry = false;
    this.writer.countTry();
    try {
      return await super.getResponse(request);
    } catch (error) {
      if (this.#terms.giveWay(error)) return this.#send(request);
      this.#isRetry = true;
      const { baseURL } = this._client;
      const tookMs = performance.now() - sentAt;
      throw explainFailure(error, { baseURL, isFirst, tookMs });
    }
  }
}
