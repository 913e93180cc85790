// When a provider's limit ends, as its headers or the words of its error tell.
import type { Problem } from "../../contract/result.ts";

const UNIT_MS: Readonly<Record<string, number>> = { d: 864e5, h: 36e5, m: 6e4, s: 1000 };
/** No limit lasts longer, so such a time is a misreading. */
const LATEST_RESET_MS = 366 * 864e5;
/** A number from here on counts from 1970, in seconds, and from 1000 times this, in milliseconds. */
const FIRST_EPOCH_SECONDS = 1e9;
const MAX_READ_CHARACTERS = 8000;

const SPAN = String.raw`(?:\d+(?:\.\d+)? ?(?:ms|milliseconds?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z]),? ?)+`;
const WHOLE_SPAN = new RegExp(`^${SPAN}$`, "i");
/** OpenAI, Azure and Google word a wait, and Google also has a field for it. */
const TOLD_SPAN = new RegExp(
  String.raw`(?:(?:try again|retry|resets?) (?:in|after) ~?|retryDelay\W{1,8})(${SPAN})`,
  "i",
);
/** Fields of ChatGPT's errors, and a header that OpenRouter quotes in its own. */
const TOLD_NUMBER = /(?:resets_at|resets_in_seconds|x-ratelimit-reset)\W{1,8}(\d+)/i;
/** Codex's own sentence, in local time, with a date unless that is today's. */
const TOLD_CLOCK = /try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d) ([AP]M)/i;

/** A time in any form that a header has for one: a number, a span such as `6m0s`, or a date. */
function readTime(text: string | null | undefined, now: number): number {
  if (!text) return Number.NaN;
  const number = Number(text);
  if (number >= FIRST_EPOCH_SECONDS * 1000) return number;
  if (!Number.isNaN(number)) return number * 1000 + (number < FIRST_EPOCH_SECONDS ? now : 0);
  if (!WHOLE_SPAN.test(text)) return Date.parse(text);
  return [...text.toLowerCase().matchAll(/([\d.]+) ?(ms|mil|\w)/g)].reduce(
    (sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 1),
    now,
  );
}

/** Every reply tells when each allowance is full again, so only one that is used up counts. */
function readAllowances(headers: Headers, now: number): number {
  const times = [...headers].flatMap(([name, value]) => {
    const isEmpty = /ratelimit.*remaining/.test(name) && value === "0";
    const isRejected = /ratelimit-unified-status$/.test(name) && value === "rejected";
    const reset = headers.get(name.replace(/remaining|status/, "reset"));
    return ((isEmpty || isRejected) && readTime(reset, now)) || [];
  });
  return Math.max(...times);
}

/** Codex drops the seconds, so this is the end of its minute. */
function readClockTime(words: string, now: number): number {
  const [, day, year, time, half] = TOLD_CLOCK.exec(words) ?? [];
  const date = day ? day + year : new Date(now).toDateString();
  return Date.parse(`${date} ${time}:59 ${half}`);
}

/** The time as the result gives it, if the provider names one that is still to come. */
export function readReset(
  error: string,
  headers = new Headers(),
  now = Date.now(),
): string | undefined {
  const words = error.slice(0, MAX_READ_CHARACTERS);
  const time = [
    now + Number(headers.get("retry-after-ms") ?? Number.NaN),
    readTime(headers.get("retry-after"), now),
    readTime(TOLD_NUMBER.exec(words)?.[1], now),
    readTime(TOLD_SPAN.exec(words)?.[1], now),
    readClockTime(words, now),
    readAllowances(headers, now),
  ].find(Number.isFinite);
  return time && time > now && time < now + LATEST_RESET_MS ? new Date(time).toJSON() : undefined;
}

/** In milliseconds since 1970. */
export function findReset({ details }: Problem): number | undefined {
  return Date.parse(String(details?.resetsAt)) || undefined;
}

/** Adds the time to a failure that waiting can mend, and to its next step. */
export function addReset(failure: Problem, resetsAt: unknown): Problem {
  if (!resetsAt || !failure.retryable || failure.code === "CANCELLED") return failure;
  const action = `Run it again after ${resetsAt}, when the provider's limit resets. To wait for that, pass --retries and a --timeout that reaches past it.`;
  return { ...failure, action, details: { ...failure.details, resetsAt } };
}
