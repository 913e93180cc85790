// From a reply, as its provider's SDK types it, to dollars.
import { expect, test } from "bun:test";
import { calcPrice } from "@pydantic/genai-prices";
import { addUp } from "../../src/contract/usage.ts";
import { BillReader } from "../../src/meter/open-request.ts";
import { MODEL_RATES, Prices } from "../../src/meter/prices.ts";
import { findWire } from "../../src/wire/list.ts";

const [GATEWAY, ANTHROPIC] = ["http://127.0.0.1:1/v1", "https://api.anthropic.com/v1"];
const HAIKU = "claude-haiku-4-5";

function itemize(path: string, asked: string, reply: object, own: string[] = [], url = GATEWAY) {
  const reader = new BillReader(findWire(`/v1/${path}`));
  reader.push(Buffer.from(JSON.stringify(reply)));
  reader.end();
  return new Prices(own, url).itemize(asked, reader.bill);
}

const expectDollars = (rows, dollars: number | null) =>
  expect(addUp(rows).cost).toEqual(dollars === null ? null : expect.closeTo(dollars, 8));

const CACHED = {
  input_tokens: 1e5,
  cache_read_input_tokens: 2e4,
  cache_creation_input_tokens: 1e4,
  output_tokens: 1e3,
};
const FOR_AN_HOUR = { usage: { ...CACHED, cache_creation: { ephemeral_1h_input_tokens: 1e4 } } };

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["is the list's, with its cache rates", [], ANTHROPIC, HAIKU, {}, 0.1 + 0.002 + 0.0125 + 0.005],
  ["is higher for a cache of an hour", [], ANTHROPIC, HAIKU, FOR_AN_HOUR, 0.1 + 0.002 + 0.02 + 0.005],
  ["is the maker's behind a gateway", [], GATEWAY, HAIKU, {}, 0.1195],
  ["is that of the model that answered", [], GATEWAY, "cheap", { model: `${HAIKU}-20251001` }, 0.1195],
  ["is not the asked model's if a local one answered", [], GATEWAY, HAIKU, { model: "granite.gguf" }, null],
  ["is the asked model's if a gateway renames it", [], GATEWAY, HAIKU, { model: "prod-small" }, 0.1195],
  ["is the list's under a gateway's name", [], GATEWAY, `anthropic/${HAIKU}`, {}, 0.1195],
  ["is the list's under a cloud's name", [], GATEWAY, `us.anthropic.${HAIKU}-20251001-v1:0`, {}, 0.1195],
  ["is the list's when the user gives the same", [`${HAIKU}=1,5,0.1`], ANTHROPIC, HAIKU, {}, 0.1195],
  ["is the list's then for an hour too", [`${HAIKU}=1,5,0.1`], ANTHROPIC, HAIKU, FOR_AN_HOUR, 0.127],
  ["is the user's before the list's", [`${HAIKU}=2,10,1`], ANTHROPIC, HAIKU, {}, 0.2 + 0.02 + 0.025 + 0.01],
  ["of cached tokens is that of input, unless given", ["m=9,9", "local/m=2, 10"], GATEWAY, "m", {}, 0.265 + 0.01],
  ["may be nothing", ["m=0,0"], GATEWAY, "m", {}, 0],
  ["is our table's", [], ANTHROPIC, "claude-opus-5-6", {}, 0.4 + 0.004 + 0.05 + 0.02],
  ["is our table's under a cloud's name", [], GATEWAY, "bedrock/us.anthropic.claude-opus-5-6-20261201-v1:0", {}, 0.474],
  ["is not another model's", ["big-m=1,1", "m-2=1,1"], GATEWAY, "m", {}, null],
  ["is not guessed for a new model", [], "https://api.openai.com/v1", "gpt-9-nova", {}, null],
  ["is not a namesake's", [], GATEWAY, "claude-3-opus-distill-qwen-7b", {}, null],
  ["is not a property's", [], GATEWAY, "constructor", {}, null],
  ["is not guessed for open weights on an unknown host", [], GATEWAY, "gpt-oss-20b", {}, null],
])("a price %s", (_, own, url, model, reply, dollars) => {
  expectDollars(itemize("messages", model, { usage: CACHED, ...reply }, own, url), dollars);
});

const TOKENS = { input_tokens: 1e5, output_tokens: 1e4 };
const CHAT = { prompt_tokens: 1e5, completion_tokens: 1e4 };
const GEMINI = "models/m:generateContent";
const METADATA = { promptTokenCount: 1e5, candidatesTokenCount: 1e4 };
const search = (type: string) => ({ type: "web_search_call", action: { type } });

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["inference_geo", "messages", HAIKU, { usage: { ...TOKENS, inference_geo: "us" } }, 0.165],
  ["speed", "messages", "claude-opus-5", { usage: { ...TOKENS, speed: "fast" } }, 1.5],
  ["speed and inference_geo", "messages", "claude-opus-5-6", { usage: { ...TOKENS, speed: "fast", inference_geo: "us" } }, 1.32],
  ["Anthropic's service_tier", "messages", HAIKU, { usage: { ...TOKENS, service_tier: "priority", speed: "standard", inference_geo: "global" } }, 0.15],
  ["server_tool_use", "messages", HAIKU, { usage: { ...TOKENS, inference_geo: "us", server_tool_use: { web_search_requests: 3 } } }, 0.195],
  ["iterations", "messages", HAIKU, { usage: { ...TOKENS, iterations: [{ type: "compaction", ...TOKENS }, { type: "message", ...TOKENS }] } }, 0.3],
  ["no iterations", "messages", HAIKU, { usage: { ...TOKENS, iterations: [] } }, 0.15],
  ["web_search_call", "responses", "gpt-6.3-astra", { usage: TOKENS, output: [search("search"), search("open_page"), { type: "web_search_call" }] }, 1.22],
  ["tool_usage", "responses", "gpt-5", { usage: TOKENS, output: [search("search")], tool_usage: { web_search: { num_requests: 4 } } }, 0.265],
  ["file_search_call", "responses", "gpt-5", { usage: TOKENS, output: [{ type: "file_search_call" }] }, 0.2275],
  ["a tier that the list has", "responses", "gpt-5", { usage: TOKENS, service_tier: "flex" }, 0.1125],
  ["a tier that the list lacks", "responses", "gpt-5", { usage: TOKENS, service_tier: "ultrafast" }, 1.35],
  ["a tier of our table", "responses", "gpt-6.2-sol", { usage: TOKENS, service_tier: "ultrafast" }, 0.9],
  ["a long context", "responses", "gpt-6.3-astra", { usage: { ...TOKENS, input_tokens: 3e5 } }, 4.8 + 0.6],
  ["a cache of 12 hours", "responses", "gpt-6.3-astra", { usage: { ...TOKENS, input_tokens_details: { cache_write_tokens: 1e5, cache_write_tokens_details: { ttl_12h_tokens: 1e5 } } } }, 1.6 + 0.4],
  ["audio", GEMINI, "gemini-2.5-flash", { usageMetadata: { ...METADATA, promptTokensDetails: [{ modality: "AUDIO", tokenCount: 1e9 }] } }, 0.1 + 0.025],
  ["trafficType", GEMINI, "gemini-2.5-flash", { usageMetadata: { ...METADATA, trafficType: "ON_DEMAND_FLEX" } }, 0.0275],
  ["groundingMetadata", GEMINI, "gemini-2.5-flash", { usageMetadata: METADATA, candidates: [{ groundingMetadata: { webSearchQueries: ["a", "b"] } }] }, 0.055 + 0.028],
  ["OpenRouter's cost", "chat/completions", HAIKU, { usage: { ...CHAT, cost: 0.95, cost_details: { upstream_inference_cost: 0.9 } } }, 0.95],
  ["OpenRouter's fee on the user's key", "chat/completions", "m", { usage: { ...CHAT, cost: 0.05, is_byok: true, cost_details: { upstream_inference_cost: 1 } } }, 1.05],
  ["a stated cost in Messages", "messages", HAIKU, { usage: { ...TOKENS, cost: "0.01" } }, 0.01],
  ["a stated cost in Responses", "responses", "m", { usage: { ...TOKENS, cost: 0.5 } }, 0.5],
  ["Perplexity's cost", "chat/completions", "m", { usage: { ...CHAT, cost: { total_cost: 0.25 } } }, 0.25],
  ["xAI's ticks", "chat/completions", "m", { usage: { ...CHAT, cost_in_usd_ticks: 5e9 } }, 0.5],
  ["a stated 0 for a free model", "chat/completions", "m", { usage: { ...CHAT, cost: 0 } }, 0],
  ["a stated 0 for a model with a price", "chat/completions", HAIKU, { usage: { ...CHAT, cost: 0 } }, 0.15],
  ...[null, -1, "free", [], true].map((cost) => [`the cost ${JSON.stringify(cost)}`, "chat/completions", "m", { usage: { ...CHAT, cost } }, null]),
])("a bill with %s", (_, path, model, reply, dollars) => {
  expectDollars(itemize(path, model, reply), dollars);
});

test.each([
  ["gpt-6.3-astra", "8,40"],
  ["gemini-2.5-pro", "1.25,10"],
])("a --price for %s keeps its rise for a long context", (model, price) => {
  const reply = { usage: { input_tokens: 3e5, output_tokens: 1e4 } };
  expect(itemize("responses", model, reply, [`${model}=${price}`])).toEqual(
    itemize("responses", model, reply),
  );
});

test("an advisor is billed as its own model", () => {
  const iterations = [TOKENS, { type: "advisor_message", model: "claude-opus-5-6", ...TOKENS }];
  const rows = itemize("messages", HAIKU, { usage: { ...TOKENS, iterations } }, [`${HAIKU}=1,1`]);
  expect(rows).toMatchObject([
    { model: HAIKU, inputTokens: 1e5, cost: 0.11 },
    { model: "claude-opus-5-6", inputTokens: 1e5, cost: 0.6 },
  ]);
});

test.each(Object.entries(MODEL_RATES))(
  "the library still lacks the price of %s",
  (model, rates) => {
    const listed = calcPrice({ input_tokens: 1000, output_tokens: 1000 }, model)?.total_price ?? 0;
    expect(listed).not.toBeCloseTo((rates.input + rates.output) / 1000, 8);
  },
);
