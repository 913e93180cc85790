// What `--pass-env` lets through: a name unless it is reserved, and less than that for a pattern.
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { matchesName, pickVariables } from "../../platform/environment.ts";
import { isSecretVariable } from "../../secrets/find-secrets.ts";
import type { Harness } from "../harness.ts";
import { type AuthProfile, listGatewayVariables, usesVariable } from "./profile.ts";

const NEVER_PASSED = /^(OPENPROSE_|BUN_|PROSE_(BILLING_)?TOKEN$|TMPDIR$)/;

/** These load code into the harness, or loosen its checks. */
const ALTERS_THE_HARNESS =
  /^(NODE_(OPTIONS|TLS_\w+)|LD_(PRELOAD|AUDIT)|DYLD_INSERT_LIBRARIES|BASH_ENV|ENV|CLAUDE_ENV_FILE|\w+_SHELL_PREFIX)$/;

/** A model provider's key or address. Prime and OMP would use many that no profile of ours names. */
const PROVIDER_ROUTE =
  /^(ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|CODEX|OPENROUTER|GEMINI|GOOGLE|PRIME|XAI|GROQ|MISTRAL|DEEPSEEK|CEREBRAS|TOGETHER|FIREWORKS|MOONSHOT|KIMI|MINIMAX|ZAI|AI_GATEWAY|FOUNDRY|LITELLM|OLLAMA|LM_STUDIO|LLAMA_CPP)_(\w+_)?(KEY|TOKEN|TOKEN_FILE|SECRET|HEADERS|URL|PROXY|PROFILE)$/;

/** Whether `--pass-env NAME` is refused, since it could change who pays or how the harness starts. */
export function isReserved(name: string, harness: Harness, profile?: AuthProfile): boolean {
  if (name.endsWith("_BASE_URL") && PROVIDER_ROUTE.test(name)) return true;
  if (NEVER_PASSED.test(name) || harness.reservedVariables.test(name)) return true;
  return profile !== undefined && usesVariable(profile, name);
}

function fitsPattern(name: string, value: string, harness: Harness): boolean {
  if (isReserved(name, harness) || ALTERS_THE_HARNESS.test(name)) return false;
  // Any base URL may be that of a provider which we do not know.
  if (PROVIDER_ROUTE.test(name) || name.endsWith("_BASE_URL")) return false;
  return !harness.authProfiles.some(
    ({ needs = [], passes = [], locators = [] }) =>
      [...needs.flat(), ...locators].includes(name) ||
      (matchesName(passes, name) && isSecretVariable(name, value)),
  );
}

export function pickPassed(
  env: Environment,
  settings: Settings,
  harness: Harness,
): Record<string, string> {
  const asked = settings.get(general.passEnv);
  return Object.fromEntries(
    Object.entries(pickVariables(env, asked)).filter(([name, value]) =>
      asked.includes(name) ? !isReserved(name, harness) : fitsPattern(name, value, harness),
    ),
  );
}

/** Refuses a reserved name, and warns of what was asked for and does not reach the harness. */
export function checkPassedVariables(
  harness: Harness,
  profile: AuthProfile,
  settings: Settings,
  env: Environment,
): Warning[] {
  const passed = Object.keys(pickPassed(env, settings, harness));
  const used = [...passed, ...listGatewayVariables(profile)];
  return settings.get(general.passEnv).flatMap((asked): Warning[] => {
    if (!asked.endsWith("*") && isReserved(asked, harness, profile)) {
      throw settings.reject(
        general.passEnv,
        `${asked} cannot be passed: prose sets it, or it would change who pays or how ${harness.id} starts.`,
        "Remove it. --auth-profile chooses the credential and --provider-url the endpoint.",
      );
    }
    const matched = Object.keys(pickVariables(env, [asked]));
    const unset = `--pass-env names ${asked}, which is not set.`;
    if (matched.length === 0) return [{ code: "VARIABLE_NOT_SET", message: unset }];
    const withheld = matched.filter((name) => !used.includes(name) && !usesVariable(profile, name));
    if (withheld.length === 0) return [];
    const nameable = withheld.find((name) => !isReserved(name, harness));
    const advice = nameable ? ` Only its full name passes one, as in --pass-env ${nameable}.` : "";
    const message = `--pass-env ${asked} leaves out ${withheld.join(", ")}, which could change who pays or how ${harness.id} starts.${advice}`;
    return [{ code: "VARIABLE_IGNORED", message }];
  });
}
