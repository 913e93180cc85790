// The ways to pay that a harness offers, and the one that a run takes.
import type { Environment } from "../../contract/runner.ts";
import { matchesName } from "../../platform/environment.ts";

/** One way to pay. A run has exactly one. */
export interface AuthProfile {
  id: string;
  /** A login lives in the harness's own store; a key comes from variables. */
  kind: "login" | "key";
  /** Alternatives, each a set of variables. The first complete set is passed, and no other. */
  needs?: readonly (readonly string[])[];
  /** Passed when set. A final `*` stands for a family of names. */
  passes?: readonly string[];
  /** Variables that say where the harness keeps its files. Passed when set, whatever the route. */
  locators?: readonly string[];
  /** Present if `--provider-url` applies; `variable` is the user's own default for it. */
  providerUrl?: { variable?: string };
  /** Arguments that make the harness exit 0 if it is logged in. Only the doctor asks. */
  loginCheck?: readonly string[];
}

/** Who pays for a run. It holds no credential. */
export interface Payer {
  profile: AuthProfile;
  /** Without a final slash. */
  providerUrl: string | null;
}

/** How a launched harness reaches its model: the credential that it gets, and where it sends that. */
export interface Route {
  variables: Record<string, string>;
  providerUrl: string | null;
}

/** The first of the profile's alternatives that is set in full. */
export function findKeyVariables(
  profile: AuthProfile,
  env: Environment,
): readonly string[] | undefined {
  return profile.needs?.find((names) => names.every((name) => env[name]?.trim()));
}

export function usesVariable(
  { needs = [], passes = [], locators = [] }: AuthProfile,
  name: string,
): boolean {
  return matchesName([...needs.flat(), ...passes, ...locators], name);
}
