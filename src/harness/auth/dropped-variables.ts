// Says so when a failure mentions a variable that the caller has and the harness did not get.
import type { Problem } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import type { Harness } from "../harness.ts";
import { inheritEnvironment } from "./child-environment.ts";
import { isReserved } from "./passed-variables.ts";
import { type AuthProfile, listGatewayVariables } from "./profile.ts";

const MAX_NAMED = 5;
/** A long answer gives its cause near its end. */
const MAX_SEARCHED_CHARACTERS = 64 * 1024;

/** In capitals, or with an underscore: a variable called `name` is more likely a word. */
const VARIABLE = /\b([A-Z][A-Z\d]{2,}|[A-Za-z]\w*_\w+)\b/g;
/** A shell sets these by itself, and the harness has no use for our settings. */
const NEVER_MISSED = /^(PWD|OLDPWD|SHLVL|PROSE_\w+)$/;

interface Launched {
  env: Environment;
  settings: Settings;
  harness: Harness;
  profile?: AuthProfile;
}

/** `said` is what the harness or the agent said beside the failure's reason. */
export function nameDroppedVariables(
  failure: Problem,
  said: readonly string[],
  { env, settings, harness, profile }: Launched,
): Problem {
  const inherited = inheritEnvironment(env, settings, harness, profile);
  const mentioned = [String(failure.details?.reason ?? ""), ...said].flatMap(
    (text) => text.slice(-MAX_SEARCHED_CHARACTERS).match(VARIABLE) ?? [],
  );
  const droppedVariables = [...new Set(mentioned)]
    .filter((name) => Object.hasOwn(env, name) && env[name] && !(name in inherited))
    .filter((name) => !NEVER_MISSED.test(name) && !isReserved(name, harness, profile))
    .filter((name) => !profile || !listGatewayVariables(profile).includes(name))
    .slice(0, MAX_NAMED);
  if (droppedVariables.length === 0) return failure;
  const flags = droppedVariables.map((name) => `--pass-env ${name}`).join(" ");
  return {
    ...failure,
    action: `The harness did not get ${droppedVariables.join(", ")} from your environment; add ${flags} if it needs that. ${failure.action}`,
    details: { ...failure.details, droppedVariables },
  };
}
