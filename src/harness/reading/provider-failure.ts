// Sorts a provider's error by its HTTP status and its words, which every harness passes on.
import type { ErrorDetails } from "../../contract/errors.ts";
import type { Refusal } from "../../contract/exchange.ts";
import type { Problem } from "../../contract/result.ts";
import { type BadEnding, FILTERED, TOO_LONG, toFailure } from "./endings.ts";
import { replacePage } from "./error-body.ts";

/** An error's cause comes early. What follows may be an echo of the request. */
const MAX_READ_CHARACTERS = 2000;

/** Words decide where there is no status, or one that providers are known to send with them. */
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

/** Undefined if neither the status nor the words tell. */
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

export function classifyRefusal({ status, body }: Refusal): Problem {
  return status >= 400
    ? classifyProviderFailure(status, `HTTP ${status}: ${body}`)
    : classifyProviderFailure(undefined, body);
}

/** Pass the whole reason: the recorder shortens it, once its secrets are hidden. */
export function classifyProviderFailure(
  status: number | null | undefined,
  reason: string,
  more: ErrorDetails = {},
): Problem {
  const httpStatus = status ?? findHttpStatus(reason);
  return toFailure(sortProviderFailure(status, reason) ?? "final", { reason, httpStatus, ...more });
}
