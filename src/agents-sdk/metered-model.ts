import { type ModelRequest, type ModelResponse, OpenAIResponsesModel } from "@openai/agents";
import OpenAI, { APIConnectionError, APIError } from "openai";
import { messageOf } from "../contract/errors.ts";
import { Failure } from "./failure.ts";
import type { Job } from "./job.ts";
import { ToolRecords } from "./tool-records.ts";
import type { Transcript } from "./transcript.ts";

function httpFailure(http_status: number, words: string): Failure {
  if (![401, 403, 404].includes(http_status)) {
    return new Failure("ExecutionError", words, { http_status });
  }
  const setup_reason = http_status === 404 ? "model-unavailable" : "credential-or-permission";
  return new Failure("SetupError", words, { http_status, setup_reason });
}

/** The one model of a run. Delegates share it, and with it the budget of turns. */
export class MeteredModel extends OpenAIResponsesModel {
  readonly #tools: ToolRecords;

  constructor(
    private readonly job: Job,
    private readonly transcript: Transcript,
  ) {
    // The run's own deadline is the only one: the client's would be 10 minutes, and Bun's 5.
    const timeout = Math.ceil(2000 * job.limits.timeoutSeconds);
    const fetchOptions: object = { timeout: false };
    super(new OpenAI({ apiKey: job.apiKey, maxRetries: 0, timeout, fetchOptions }), job.model);
    this.#tools = new ToolRecords(transcript);
  }

  override async getResponse(request: ModelRequest): Promise<ModelResponse> {
    this.#tools.reportResults(request.input);
    const { maxTurns } = this.job.limits;
    if (this.transcript.usage.requests >= maxTurns) {
      throw new Failure("MaxTurnsExceeded", `The agent was not done after ${maxTurns} turns.`);
    }
    this.transcript.countRequest();
    const response = await super.getResponse(request).catch((error: unknown) => {
      throw this.#explain(error);
    });
    this.transcript.countResponse(response.usage, response.providerData?.model);
    // The SDK would send the same request again, and pay for it, until the turns ran out.
    if (response.output.length === 0)
      throw new Failure("ExecutionError", "The model's reply was empty.");
    this.#tools.reportCalls(response.output);
    return response;
  }

  #explain(error: unknown): unknown {
    const { baseURL } = this._client;
    if (error instanceof APIConnectionError) {
      const words = `${baseURL} cannot be reached: ${messageOf(error.cause ?? error)}`;
      return new Failure("ExecutionError", words, { retryable: true });
    }
    if (error instanceof APIError && error.status) return httpFailure(error.status, error.message);
    // The SDK does not check a reply before it reads it.
    if (error instanceof TypeError || error instanceof SyntaxError) {
      const words = `${baseURL} sent no reply of OpenAI's Responses API (${error.message}).`;
      return new Failure("ExecutionError", words);
    }
    if (!messageOf(error).includes("response.incomplete")) return error;
    const { maxOutputTokens } = this.job.limits;
    const words = `The provider cut the model's reply short; one can have ${maxOutputTokens} tokens.`;
    return new Failure("ExecutionError", words);
  }
}
