import { expect, test } from "bun:test";
import { countFreshInput } from "../../src/contract/usage.ts";
import { isKnownEndpoint } from "../../src/meter/meter.ts";
import { BillReader } from "../../src/meter/open-request.ts";
import { findWire } from "../../src/wire/list.ts";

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

/** Fresh input, cache reads, cache writes and output, if all can be read; then whether the reply is complete. */
// biome-ignore format: a table reads best with one line to a row
const REPLIES: [string, string, string, number[] | undefined, boolean][] = [
  ["a stream", "messages", stream(start, decoy, delta({ output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a stream that repeats its input", "messages", stream(start, delta({ ...anthropic, output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a stream that zeroes its input", "messages", stream(start, delta({ input_tokens: 0, output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a stream that states its input last", "messages", stream({ message: { usage: { input_tokens: 0 } } }, delta({ ...anthropic, output_tokens: 5 })), [10, 200, 30, 5], true],
  ["a stream that adds its input to its cache", "messages", stream({ message: { usage: { cache_read_input_tokens: 200 } } }, delta({ input_tokens: 300, output_tokens: 0 })), [300, 200, 0, 0], true],
  ["counts as a string and a fraction", "messages", JSON.stringify({ usage: { input_tokens: "100000", output_tokens: 100000.5 } }), [100_000, 0, 0, 100_001], true],
  ["an output that is no count", "messages", stream(start, delta({ output_tokens: "many" })), undefined, true],
  ["an output that is left out", "messages", stream(start, delta({})), undefined, true],
  ["an output under another name", "responses", JSON.stringify({ usage: { input_tokens: 9, completion_tokens: 500 } }), undefined, true],
  ["a null output", "chat/completions", JSON.stringify({ usage: { ...chat, completion_tokens: null } }), undefined, true],
  ["a gateway's own note", "messages", '{"message": "upstream busy"}', undefined, false],
  ["an input that is left out", "messages", JSON.stringify({ usage: { output_tokens: 5 } }), undefined, true],
  ["a cut stream", "messages", stream(start, decoy), undefined, false],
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
  ["a stream that is all cached", GEMINI, stream({ usageMetadata: { promptTokenCount: 200 } }, { ...gemini, usageMetadata: { promptTokenCount: 200, cachedContentTokenCount: 200, totalTokenCount: 200 } }), [0, 200, 0, 0], true],
  ["a cut stream", GEMINI, stream({ usageMetadata: { promptTokenCount: 240 } }), undefined, false],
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
  expect(isKnownEndpoint("google", method, new URL(path, "http://127.0.0.1"))).toBe(passes);
});

test.each(REPLIES)(
  "%s of %s is counted and passed on, however it is split",
  (_, path, text, counts, isComplete) => {
    const bytes = Buffer.from(text);
    for (const size of [1, 7, bytes.length]) {
      const reader = new BillReader(findWire(`/v1/${path}`));
      let passed = "";
      for (let at = 0; at < bytes.length; at += size)
        passed += reader.push(bytes.subarray(at, at + size));
      expect(passed + reader.end()).toBe(text);
      const used = reader.statesUsage ? reader.bill.tokens : undefined;
      const read = used && [
        countFreshInput(used),
        used.cachedInputTokens,
        used.cacheWriteTokens,
        used.outputTokens,
      ];
      expect([read, reader.isComplete]).toEqual([counts, isComplete]);
    }
  },
);

test.each(["\n\n", "\r\n\r\n"])("an event goes on as soon as its %j has come", (blank) => {
  const reader = new BillReader(findWire("/v1/messages"));
  const passed = [...`data: 1${blank}da`].map((letter) => reader.push(Buffer.from(letter)));
  expect(passed.slice(-3)).toEqual([`data: 1${blank}`, "", ""]);
});
