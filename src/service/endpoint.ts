// Which hosted service to talk to, and the key for it: from its variable, or from the key store.
import {
  type ErrorDetails,
  interrupted,
  messageOf,
  RunnerError,
  systemErrorCode,
} from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { unlessAborted, within } from "../platform/clock.ts";
import { sha256 } from "../platform/digest.ts";

interface Endpoint {
  origin: string;
  /** Keeps one endpoint's login and journal apart from another's. */
  name: string;
}

const PRODUCTION: Endpoint = {
  origin: "https://run-prose-production.openprose.workers.dev",
  name: "production",
};

const LABEL = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
const BARE_ORIGIN = new RegExp(`^https://${LABEL}(?:\\.${LABEL})*(?::\\d{1,5})?/?$`, "i");
const LONGEST_HOST = 253;
const DIGEST_DIGITS = 16;

/** In lower case, without `:443` or a final slash. Undefined for anything but an https origin. */
export function normalizeOrigin(text: string): string | undefined {
  const url = BARE_ORIGIN.test(text) ? URL.parse(text) : null;
  return url && url.hostname.length <= LONGEST_HOST && url.port !== "0" ? url.origin : undefined;
}

export function toCustomEndpoint(origin: string): Endpoint {
  return { origin, name: `custom-${sha256(origin).slice(0, DIGEST_DIGITS)}` };
}

export function chooseEndpoint(env: Environment): Endpoint {
  if (PROSE_DEV_BUILD && env.OPENPROSE_API_URL) {
    const origin = normalizeOrigin(env.OPENPROSE_API_URL);
    if (origin) return toCustomEndpoint(origin);
    // The value is not repeated: it may hold a password.
    throw new RunnerError("CONFIG_INVALID", {
      reason: "OPENPROSE_API_URL must be an https origin with no path, query or credentials.",
      source: "OPENPROSE_API_URL",
      action: "Write it as https://HOST or https://HOST:PORT, or unset it.",
    });
  }
  return PRODUCTION;
}

/** Undefined for production. It never fails, since it also labels the error about a bad endpoint. */
export function labelCustomEndpoint(env: Environment): string | undefined {
  return PROSE_DEV_BUILD && env.OPENPROSE_API_URL
    ? `OpenProse (custom endpoint ${normalizeOrigin(env.OPENPROSE_API_URL) ?? "not valid"})`
    : undefined;
}

export const KEY_VARIABLE = "OPENPROSE_API_KEY";
/** The service issues `rr_test_` keys in production too. */
export const KEY = /^rr_test_[0-9a-f]{32}$/;
const KEY_SHAPED = /rr_(?:test|live)_[0-9a-z]{16,}/gi;
const STORE_LIMIT_MS = 10_000;

export interface Credential {
  key: string;
  source: "environment" | "store";
}

/** Hides anything shaped like a key, even one that the user typed in the wrong place. */
export function redactKeys(text: string): string {
  return text.replace(KEY_SHAPED, "[REDACTED]");
}

export function describeCredentialProblem(
  source: Credential["source"] | "none",
  problem: "missing" | "malformed" | "rejected",
): ErrorDetails {
  const reasons = {
    environment: `The key in ${KEY_VARIABLE} is ${problem}.`,
    store: `The stored key is ${problem}.`,
    none: `No key is stored, and ${KEY_VARIABLE} is not set.`,
  };
  const form = " A key is rr_test_ and 32 lowercase hex digits, with no space around it.";
  return {
    reason: reasons[source] + (problem === "malformed" ? form : ""),
    credentialSource: source,
    credentialVariable: KEY_VARIABLE,
    credentialProblem: problem,
    ...(source === "environment" && {
      action: `Correct ${KEY_VARIABLE}, or unset it and run \`prose cli auth login\`.`,
    }),
  };
}

/**
 * Asks the operating system's store: the Secret Service on Linux, the Keychain on macOS.
 * A locked one may wait for ever on a prompt that nobody sees.
 */
export async function askKeyStore<Value>(
  interrupt: AbortSignal,
  operation: () => Promise<Value>,
): Promise<Value> {
  const answering = unlessAborted(interrupt, Promise.allSettled([Promise.try(operation)]));
  const [answer] = (await within(STORE_LIMIT_MS, answering)) ?? [];
  if (answer?.status === "fulfilled") return answer.value;
  if (interrupt.aborted) throw interrupted(interrupt);
  if (systemErrorCode(answer?.reason) === "ERR_SECRETS_USER_CANCELED") {
    throw new RunnerError("CANCELLED", { reason: "The key store's prompt was dismissed." });
  }
  const reason = answer
    ? `The key store failed: ${messageOf(answer.reason)}`
    : `The key store gave no answer in ${STORE_LIMIT_MS / 1000} s.`;
  throw new RunnerError("CREDENTIAL_STORE_UNAVAILABLE", { reason });
}
