// Turns what a provider said of a failed request, or of a reply's end, into the run's error. Each
// harness has tables that sort its own names into the same few endings.

import * as z from "zod/mini";
import type { ErrorCode } from "../../contract/error-table.ts";
import { type ErrorDetails, problem } from "../../contract/errors.ts";
import type { Refusal, ReplyEnd } from "../../contract/exchange.ts";
import type { Problem } from "../../contract/result.ts";
import { orAbsent } from "../../platform/lenient-fields.ts";
import { parseJson } from "../../platform/parse-json.ts";
import { addReset, readReset } from "./resets.ts";

type FailureRow = { code: ErrorCode } & Pick<ErrorDetails, "action" | "retryable">;

const FAILURES = {
  /** The model stopped early, as in the middle of a tool call, and nothing reported an error. */
  unfinished: {
    code: "HARNESS_FAILED",
    retryable: true,
    action: "Run it again: the agent did not finish its turn.",
  },
  "needs-credential": { code: "HARNESS_NEEDS_AUTH" },
  "needs-money": { code: "HARNESS_NEEDS_CREDIT" },
  "rate-limited": { code: "HARNESS_RATE_LIMITED" },
  /** An outage, an overload or a cut stream. */
  retryable: {
    code: "HARNESS_FAILED",
    retryable: true,
    action: "Run it again later; if it keeps failing, check the provider and the way to it.",
  },
  /** The same request would fail again, as on a refusal, a content filter or an output limit. */
  final: { code: "HARNESS_FAILED" },
} satisfies Record<string, FailureRow>;

export type BadEnding = keyof typeof FAILURES;

const TOO_LONG =
  /(prompt|input) (is )?too long|context.(length|window)|(request|payload|entity).too.large/i;
const FILTERED =
  /content.?(filter|policy|management)|usage polic|moderation|safeguards|\bflagged|refusal|model refused/i;
const OUTPUT_LIMIT = /output.(token|limit)|max_tokens/i;
const NO_MODEL =
  /model.not.found|DeploymentNotFound|selected model|model.{0,80} not exist|\b404\b/i;

/** The next step after a final ending, by the words of its reason. */
const FINAL_ACTIONS: readonly [RegExp, string][] = [
  [TOO_LONG, "Give the agent less to read at once, or choose a --model that takes more."],
  [FILTERED, "Reword the task, or choose another --model."],
  [OUTPUT_LIMIT, "Have the agent write less in one reply, such as a large file in parts."],
  [NO_MODEL, "Check --model, and --provider-url if you set one."],
];

export function toFailure(ending: BadEnding, details: ErrorDetails): Problem {
  const { code, retryable, action }: FailureRow = FAILURES[ending];
  const byWords = FINAL_ACTIONS.find(([words]) => words.test(details.reason ?? ""))?.[1];
  return problem(code, {
    ...details,
    retryable: details.retryable ?? retryable,
    action: details.action ?? (ending === "final" ? byWords : action),
  });
}

const PAGE_START = /<(!doctype html|html)\b/i;
/** A page runs to its last end tag, or to the end of the text if the harness has cut it. */
const PAGE = /^(.*<\/html>|.*)/is;
const HEADING = /<(?:title|h1)\b[^<>]*>\s*([^<\s][^<]*)</i;

const described = z.object({
  message: z.string().check(z.minLength(1)),
  /** OpenRouter's message is only "Provider returned error"; the provider's own is here. */
  metadata: orAbsent(z.object({ raw: z.string() })),
});

const errorBody = z.union([z.object({ error: described }), described]);

/** Replaces a page of HTML, such as a gateway sends, with its title. */
export function replacePage(text: string): string {
  const start = text.search(PAGE_START);
  if (start < 0) return text;
  const summary = text.slice(start).replace(PAGE, (page) => {
    const title = HEADING.exec(page)?.[1]?.replace(/\s+/g, " ").trim();
    return title ? `${title} (a page of HTML)` : "(a page of HTML)";
  });
  return text.slice(0, start) + summary;
}

/** Replaces an error in JSON with its message. */
function replaceJson(text: string): string {
  const [start, end] = [text.indexOf("{"), text.lastIndexOf("}") + 1];
  const body = errorBody.safeParse(parseJson(text.slice(start, end))).data;
  if (!body) return text;
  const { message, metadata } = "error" in body ? body.error : body;
  const words = metadata ? `${message}: ${metadata.raw}` : message;
  return text.slice(0, start) + words + text.slice(end);
}

/** Harnesses quote a provider's whole response in their errors. This leaves the part that tells. */
export function extractCause(text: string): string {
  return replacePage(replaceJson(text)).trim();
}

/** An error's cause comes early. What follows may be an echo of the request. */
const MAX_READ_CHARACTERS = 2000;

/** A row's words decide if the error has no status, or one of those in `despite`. */
type Sign = [ending: BadEnding, despite: number[], words: RegExp];

/** The first row that fits decides. */
// biome-ignore format: a table reads best with one line to a row
const SIGNS: readonly Sign[] = [
  ["needs-money", [400, 403, 429], /(credits?|balance) (are|is|has been|have been) (depleted|exhausted|used up)|(used|spent) all .{0,20}credits|no credits? (left|remaining)/i],
  // Google and Alibaba word a limit per minute just as OpenAI words an empty account.
  ["rate-limited", [429], /error-code#(token|rate)-limit|Allocated quota exceeded|RESOURCE_EXHAUSTED|gemini-api\/docs\/rate-limits|Quota exceeded for (quota )?metric/],
  ["needs-money", [400, 403, 429], /insufficient.(quota|credit|balance|funds)|credit balance|exceeded your current quota|out of (usage )?credits/i],
  ["needs-money", [400, 403, 429], /billing.(error|hard.limit|not.active|disabled|details|to be enabled)|payment.(required|instrument)/i],
  // A cap on spending, at Anthropic, OpenRouter, LiteLLM and others.
  ["needs-money", [400, 401, 403, 429], /specified (workspace )?API usage limit|spend(ing)?.(limit|cap)|key limit exceeded|budget.(has been )?exceeded|ExceededBudget/i],
  // OpenAI answers 429 to a request that is larger than a whole minute's allowance.
  ["final", [429, 500], TOO_LONG],
  ["final", [403, 500], FILTERED],
  ["needs-credential", [400], /API.key.(not valid|invalid|expired)|(invalid|incorrect).(x-)?api.key|ExpiredToken|invalid_grant/i],
  ["needs-credential", [400, 429], /(organi[sz]ation|account|workspace|key).(has been |is |was )?(disabled|deactivated|suspended|revoked)|disabled organi[sz]ation|access.(was )?terminated/i],
  ["needs-credential", [], /authentication.(error|failed)|credential.error|permission_error|unauthori[sz]ed|unauthenticated|not logged in|UnrecognizedClient|AccessDenied/i],
  ["needs-credential", [], /(load|find|resolve|locate|refresh)\b.{0,30}\bcredentials|\b(?<!unexpected )(token|credentials?|session|login)\b.{0,40}\b(expired|revoked|invalid)/i],
  ["rate-limited", [400, 403], /rate.?limit.?(exceeded|reached)|usage.limit|ThrottlingException|too many requests/i],
  ["rate-limited", [], /\b(rate.?limit|quota|throttl)/i],
  // A certificate that is not trusted fails as a connection does, but every time.
  ["final", [], /certificate/i],
  ["retryable", [], /overloaded|at capacity|high demand|(server|\bapi)_error|server (had an )?error|service.?unavailable|bad gateway|(try|retry) (again later|your request)/i],
  ["retryable", [], /\bE(CONN[A-Z]+|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|(HOST|NET)UNREACH)\b|^terminated$/],
  ["retryable", [], /timed out|unable to connect|fetch failed|network.error|error sending request|premature close|other side closed/i],
  ["retryable", [], /\b(connection|socket|stream)\b.{0,30}\b(error|failed|closed|reset|refused|lost|ended|disconnected|hang up|timeout)/i],
];

const BY_STATUS: Readonly<Record<number, BadEnding>> = {
  401: "needs-credential",
  402: "needs-money",
  403: "needs-credential",
  408: "retryable",
  409: "retryable",
  // Bedrock's model failed in mid-stream.
  424: "retryable",
  429: "rate-limited",
  // A proxy gave up waiting.
  499: "retryable",
  // The server does not have this protocol.
  501: "final",
};

/** A status at the start, or as in `status: 429`, `HTTP 429`, `API Error: 429` or `(name, 429)`. */
const STATUS =
  /(?:^|\b(?:status(?: code)?|HTTP|API Error):? |\((?:\w+, )?(?=\d{3}\)))([45]\d\d)\b/i;

/** The HTTP status of an error, for a harness that gives it only among the words. */
export function findHttpStatus(words: string): number | undefined {
  return Number(STATUS.exec(words.slice(0, MAX_READ_CHARACTERS))?.[1]) || undefined;
}

/** Sorts a provider's error. Undefined if neither its HTTP status nor its words tell. */
export function sortProviderFailure(
  given: number | null | undefined,
  reason: string,
): BadEnding | undefined {
  // An error in mid-stream comes with the status 200, which says nothing.
  const status = given && given >= 400 ? given : findHttpStatus(reason);
  const text = replacePage(reason).slice(0, MAX_READ_CHARACTERS);
  const sign = SIGNS.find(
    ([, despite, words]) => (!status || despite.includes(status)) && words.test(text),
  );
  if (sign || !status) return sign?.[0];
  return BY_STATUS[status] ?? (status >= 500 ? "retryable" : "final");
}

export function classifyRefusal({ status, body, headers }: Refusal): Problem {
  const failure =
    status >= 400
      ? classifyProviderFailure(status, `HTTP ${status}: ${body}`)
      : classifyProviderFailure(undefined, body);
  return addReset(failure, readReset(body, headers));
}

/** Pass the whole reason: the recorder shortens it, once its secrets are hidden. */
export function classifyProviderFailure(
  status: number | null | undefined,
  reason: string,
): Problem {
  const httpStatus = status ?? findHttpStatus(reason);
  return toFailure(sortProviderFailure(status, reason) ?? "final", { reason, httpStatus });
}

/** A gateway may pass on the stop reason of the provider behind it, in any protocol and in either case. */
const FINISHED = /^(end_turn|stop_sequence|stop|end|eos|eos_token|completed?)$/i;

/** `tool_use` can be a last reply's: https://github.com/anthropics/claude-code/issues/74761 */
const UNFINISHED =
  /^(tool_use|tool_calls|pause_turn|compaction|abort|(\w+_)?error|insufficient_system_resource|malformed_\w+)$/i;

/** Undefined if the stop reason is a whole reply's. A limit, a filter and a name that we do not know are final. */
export function classifyStop(stopReason: string): Problem | undefined {
  if (FINISHED.test(stopReason)) return undefined;
  // Chat Completions' own word would tell a reader nothing.
  const name = stopReason === "length" ? "the output limit" : stopReason;
  const reason = `The model's last reply ended with ${name}, not with an answer.`;
  return toFailure(UNFINISHED.test(stopReason) ? "unfinished" : "final", { reason, stopReason });
}

/** Judges a reply by what the meter saw of it. Undefined if it is an answer. */
export function classifyEnd(end: ReplyEnd): Problem | undefined {
  if (end.kind === "refused") return classifyRefusal(end);
  if (end.stopReason) return classifyStop(end.stopReason);
  return toFailure("retryable", { reason: "The model's reply broke off before its end." });
}

export function endsInCall(end: ReplyEnd): boolean {
  return end.kind === "answered" && /^tool_(use|calls)$/.test(end.stopReason ?? "");
}

/** Why a run was still waiting when its time ran out. */
export function describeFailingRequests(cause: unknown): string {
  return `Its requests to the provider were failing: ${cause}`;
}
