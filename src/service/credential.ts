// Finds the hosted service's key, in its variable or the key store, and keeps it out of output.
import { type ErrorDetails, RunnerError } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import type { KeyStore } from "./key-store.ts";

export const KEY_VARIABLE = "OPENPROSE_API_KEY";

/** The service issues `rr_test_` keys in production too. */
export const KEY = /^rr_test_[0-9a-f]{32}$/;
const KEY_SHAPED = /rr_(?:test|live)_[0-9a-z]{16,}/gi;

export type CredentialSource = "environment" | "store" | "none";

export interface Credential {
  key: string;
  source: Exclude<CredentialSource, "none">;
}

/** Hides anything shaped like a key, even one that the user typed in the wrong place. */
export function redactKeys(text: string): string {
  return text.replace(KEY_SHAPED, "[REDACTED]");
}

export function describeCredentialProblem(
  source: CredentialSource,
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

export async function findCredential(
  env: Environment,
  store: KeyStore,
): Promise<Credential | undefined> {
  const source = env[KEY_VARIABLE] ? "environment" : "store";
  const key = env[KEY_VARIABLE] || (await store.read());
  if (key === null) return undefined;
  if (KEY.test(key)) return { key, source };
  throw new RunnerError("SERVICE_AUTH_REQUIRED", describeCredentialProblem(source, "malformed"));
}
