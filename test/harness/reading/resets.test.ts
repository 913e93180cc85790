import { expect, test } from "bun:test";
import { problem } from "../../../src/contract/errors.ts";
import { readReset } from "../../../src/harness/reading/resets.ts";
import { chooseWaitMs } from "../../../src/run/waits.ts";

const NOW = new Date(2027, 0, 4, 12).getTime();
const after = (seconds: number) => new Date(NOW + seconds * 1000);
const epoch = (seconds: number) => `${NOW / 1000 + seconds}`;

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["", { "retry-after": "900" }, 900],
  ["", { "retry-after": after(60).toUTCString() }, 60],
  ["", { "retry-after-ms": "1500", "retry-after": "2" }, 1.5],
  ["Try again in 20s.", { "retry-after": "0" }, undefined],
  ["", { "retry-after": "soon" }, undefined],
  ["", { "retry-after": "1e30" }, undefined],
  ["", { "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0.5s" }, 360.5],
  ["", { "x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-requests": "23h" }, undefined],
  ["", { "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${epoch(30)}000` }, 30],
  ["", { "anthropic-ratelimit-tokens-remaining": "0", "anthropic-ratelimit-tokens-reset": after(45).toJSON() }, 45],
  ["", { "anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": epoch(7200) }, 7200],
  ["", { "anthropic-ratelimit-unified-status": "allowed", "anthropic-ratelimit-unified-reset": epoch(7200) }, undefined],
  ["Rate limit reached. Please try again in 1h2m3s. Visit the site.", {}, 3723],
  ["Please try again in 820ms.", {}, 0.82],
  ["Please retry after 59 seconds.", {}, 59],
  ["Try again in 2 days 3 hours 1 minute.", {}, 183_660],
  ['{"@type": "google.rpc.RetryInfo", "retryDelay": "37s"}', {}, 37],
  [`{"type":"usage_limit_reached","resets_at":${epoch(5000)}}`, {}, 5000],
  ['{"resets_in_seconds": 120}', {}, 120],
  ["You've hit your usage limit. Try again at 3:45 PM.", {}, 13_559],
  ["Upgrade, or try again at Jan 5th, 2027 12:00 PM.", {}, 86_459],
  ["Try again in 3 steps.", {}, undefined],
  ["Try again later.", {}, undefined],
])("%j with %j resets after %p seconds", (words, headers, seconds) => {
  expect(readReset(words, new Headers(headers), NOW)).toBe(seconds && after(seconds).toJSON());
});

test("a wait doubles up to five minutes, unless the provider names its end", () => {
  const outage = problem("HARNESS_FAILED");
  const waits = [0, 1, 2, 50].map((retries) => chooseWaitMs(outage, retries, 0));
  expect([...waits, chooseWaitMs(outage, 0, 1)]).toEqual([1000, 2000, 4000, 300_000, 1500]);
  const limit = problem("HARNESS_RATE_LIMITED", { resetsAt: new Date(Date.now() + 9e5).toJSON() });
  expect(chooseWaitMs(limit, 0, 0)).toBeWithin(8e5, 9e5 + 1);
});
