import { describe, expect, test } from "bun:test";
import { BillReader } from "../../src/meter/bill-reader.ts";
import { Prices } from "../../src/meter/prices.ts";
import { isKnownEndpoint } from "../../src/meter/upstream.ts";
import { findWire } from "../../src/wire/list.ts";
import { NO_USAGE } from "../../src/wire/wire.ts";

const stream = (...events: object[]) =>
  events.map((event) => `data: ${JSON.stringify(event)}\r\n\r\n`).join("");

const anthropic = {
  input_tokens: 10,
  cache_read_input_tokens: 200,
  cache_creation_input_tokens: 30,
};
const responses = {
  input_tokens: 240,
  input_tokens_details: { cached_tokens: 200 },
  output_tokens: 5,
};
const chat = {
  prompt_tokens: 240,
  prompt_tokens_details: { cached_tokens: 200 },
  completion_tokens: 5,
};
const start = { type: "message_start", message: { usage: { ...anthropic, output_tokens: 1 } } };
const delta = (usage: object) => ({
  type: "message_delta",
  delta: { stop_reason: "end_turn" },
  usage,
});
const finish = { choices: [{ finish_reason: "stop" }], usage: null };
const GEMINI = "models/m:streamGenerateContent";
const gemini = {
  candidates: [{ finishReason: "STOP" }],
  usageMetadata: {
    promptTokenCount: 240,
    cachedContentTokenCount: 200,
    candidatesTokenCount: 5,
    thoughtsTokenCount: 20,
  },
};
const decoy = {
  delta: 'é 🙂 {"usage": {"input_tokens": 9}, "stop_reason": "x", "type": "response.completed"}',
};

/** Fresh input, cache reads, cache writes and output; then whether the reply is complete. */
// biome-ignore format: a table reads best with one line to a row
const REPLIES: [string, string, string, number[] | undefined, boolean][] = [
  ["a stream", "messages", stream(start, decoy, delta({ output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a stream that repeats its input", "messages", stream(start, delta({ ...anthropic, output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a stream that zeroes its input", "messages", stream(start, delta({ input_tokens: 0, output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a cut stream", "messages", stream(start, decoy), [10, 200, 30, 1], false],
  ["a whole reply", "messages", JSON.stringify({ usage: { ...anthropic, output_tokens: 5 } }, null, 2), [10, 200, 30, 5], true],
  ["a stream", "responses", stream(decoy, { type: "response.completed", response: { usage: responses } }), [40, 200, 0, 5], true],
  ["a stream at its token limit", "responses", stream({ type: "response.incomplete", response: { usage: responses } }), [40, 200, 0, 5], true],
  ["a failed stream", "responses", stream({ type: "response.failed", response: { usage: responses } }), [40, 200, 0, 5], false],
  ["a cut stream", "responses", stream(decoy), undefined, false],
  ["a whole reply", "responses", ` ${JSON.stringify({ error: null, usage: responses })}`, [40, 200, 0, 5], true],
  ["a compaction", "responses/compact", JSON.stringify({ usage: responses }), [40, 200, 0, 5], true],
  ["a stream", "chat/completions", `: ping\n\n${stream(decoy, finish, { usage: chat }).trim()}`, [40, 200, 0, 5], true],
  ["a stream with no usage", "chat/completions", `${stream(finish)}data: [DONE]\n\n`, undefined, true],
  ["reasoning that is only in the total", "chat/completions", JSON.stringify({ usage: { ...chat, total_tokens: 300 } }), [40, 200, 0, 60], true],
  ["counts that are no counts", "chat/completions", JSON.stringify({ usage: { prompt_tokens: -9, completion_tokens: "x" } }), undefined, true],
  ["an error with the status 200", "chat/completions", '{"error": {"message": "no"}}', undefined, false],
  ["a stream", GEMINI, stream(decoy, { usageMetadata: { promptTokenCount: 240 } }, gemini), [40, 200, 0, 25], true],
  ["a cut stream", GEMINI, stream({ usageMetadata: { promptTokenCount: 240 } }), [240, 0, 0, 0], false],
  ["a whole reply", "models/m:generateContent", JSON.stringify(gemini), [40, 200, 0, 25], true],
];

const callWith = (args: object) => ({
  candidates: [{ content: { parts: [{ functionCall: { args } }] } }],
});
const refusal = { status: "completed", output: [{ content: [{ type: "refusal" }] }] };
const incomplete = { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } };

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["messages", stream(start, decoy, delta({})), "end_turn", false],
  ["messages", '{"stop_reason": "max_tokens"}', "max_tokens", false],
  ["messages", stream(start, { type: "error", error: { message: "Overloaded" } }), undefined, true],
  ["responses", stream({ type: "response.incomplete", response: incomplete }), "max_output_tokens", false],
  ["responses", stream({ type: "response.completed", response: { ...refusal, error: null } }), "refusal", false],
  ["responses", stream({ type: "response.failed", response: { status: "failed", error: { code: "x" } } }), undefined, true],
  ["chat/completions", `${stream(decoy, finish)}data: [DONE]\n\n`, "stop", false],
  ["chat/completions", `${stream(decoy)}data: [DONE]\n\n`, undefined, false],
  [GEMINI, stream({ promptFeedback: { blockReason: "SAFETY" } }), "SAFETY", false],
  [GEMINI, stream(callWith({ finishReason: "SAFETY", error: "x" }), gemini), "STOP", false],
  [GEMINI, stream(gemini, { candidates: [{ finishReason: "MAX_TOKENS" }] }, decoy), "MAX_TOKENS", false],
])("the end of %s is read from %j", (path, text, stopReason, hasError) => {
  const reader = new BillReader(findWire(`/v1/${path}`));
  reader.push(Buffer.from(text));
  reader.end();
  expect([reader.stopReason, reader.error !== undefined]).toEqual([stopReason, hasError]);
});

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["messages", stream(start, delta({ output_tokens: 5 })), 5, "length"],
  ["responses", JSON.stringify({ status: "completed", usage: responses }), 5, "length"],
  ["responses", JSON.stringify({ status: "completed", usage: responses }), 6, "completed"],
  ["responses", JSON.stringify({ ...refusal, usage: responses }), 5, "refusal"],
  ["chat/completions", stream(finish, { usage: chat }), 5, "length"],
  // This server pays the limit no heed.
  ["chat/completions", stream(finish, { usage: chat }), 4, "stop"],
  [GEMINI, stream(gemini), 25, "length"],
])("in %s, %j with a limit of %d tokens ends with %s", (path, text, limit, stopReason) => {
  const reader = new BillReader(findWire(`/v1/${path}`), limit);
  reader.push(Buffer.from(text));
  reader.end();
  expect(reader.stopReason).toBe(stopReason);
});

test.each([
  [`POST /v1beta/${GEMINI}?alt=sse`, true],
  ["POST /v1beta/models/m:countTokens", true],
  [`POST /v1beta/${GEMINI}`, false],
  ["POST /v1beta/models/m:generateContent?fields=candidates", false],
  ["POST /v1beta/models/m:batchGenerateContent", false],
  ["GET /v1beta/files", false],
])("for Google, the meter passes %s on: %p", (line, passes) => {
  const [method, path] = line.split(" ");
  expect(isKnownEndpoint({ api: "google" }, method, new URL(path, "http://127.0.0.1"))).toBe(
    passes,
  );
});

test.each(REPLIES)(
  "%s of %s is counted, however it is split",
  (_, path, text, counts, isComplete) => {
    const bytes = Buffer.from(text);
    for (const size of [1, 7, bytes.length]) {
      const reader = new BillReader(findWire(`/v1/${path}`));
      for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
      reader.end();
      const usage = reader.bill?.usage;
      const read = usage && [usage.freshInput, usage.cacheRead, usage.cacheWrite, usage.output];
      expect([read, reader.isComplete]).toEqual([counts, isComplete]);
    }
  },
);

describe("a price", () => {
  const usage = { ...NO_USAGE, freshInput: 1e5, cacheRead: 2e4, cacheWrite: 1e4, output: 1e3 };
  const [GATEWAY, ANTHROPIC] = ["http://127.0.0.1:1/v1", "https://api.anthropic.com/v1"];

  // biome-ignore format: a table reads best with one line to a row
  test.each([
    ["is the list's, with its cache rates", [], ANTHROPIC, "claude-haiku-4-5", {}, 0.1 + 0.002 + 0.0125 + 0.005],
    ["is higher for a cache of an hour", [], ANTHROPIC, "claude-haiku-4-5", { usage: { ...usage, longCacheWrite: 1e4 } }, 0.1 + 0.002 + 0.02 + 0.005],
    ["is the maker's behind a gateway", [], GATEWAY, "claude-haiku-4-5", {}, 0.1195],
    ["is that of the model that answered", [], GATEWAY, "cheap", { model: "claude-haiku-4-5-20251001" }, 0.1195],
    ["is the user's before the list's", ["claude-haiku-4-5=2,10,1"], ANTHROPIC, "claude-haiku-4-5", {}, 0.22 + 0.02 + 0.01],
    ["of cached tokens is that of input, unless given", ["m=9,9", "local/m=2, 10"], GATEWAY, "m", {}, 0.26 + 0.01],
    ["may be nothing", ["m=0,0"], GATEWAY, "m", {}, 0],
    ["is not another model's", ["big-m=1,1", "m-2=1,1"], GATEWAY, "m", {}, null],
    ["is not guessed for a new model", [], "https://api.openai.com/v1", "gpt-6.3-astra", {}, null],
    ["is not a namesake's", [], GATEWAY, "claude-3-opus-distill-qwen-7b", {}, null],
    ["is not guessed for open weights on an unknown host", [], GATEWAY, "gpt-oss-20b", {}, null],
  ])("%s", async (_, own, url, model, bill, dollars) => {
    const prices = new Prices(own, url);
    await prices.load();
    expect(prices.calculate(model, { usage, ...bill })).toEqual(dollars === null ? null : expect.closeTo(dollars, 8));
  });
});
