import { problem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import { findOnPath } from "../platform/environment.ts";
import { shellWords } from "../platform/shell-words.ts";
import { findKeyVariables } from "./auth/profile.ts";
import type { Harness, HarnessIdentity } from "./harness.ts";
import { option } from "./option.ts";

/** The default harness. It cannot run, and never falls back to one that someone else pays for. */
export const hosted: HarnessIdentity = {
  id: "openprose",
  family: "openprose",
  transport: "hosted",
  runtime: "hosted-runtime",
  placement: null,
  isolation: "unsupported",
  settings: [],
};

/** Names one complete command that fits what is on PATH and which keys are set. */
export function explainHostedDefault(harnesses: readonly Harness[], env: Environment): Problem {
  const details = { billingOwner: "openprose", fallbackSelected: false };
  const [best] = harnesses
    .filter(({ id, family, suggestedOptions }) => id === family && suggestedOptions)
    .map((harness) => {
      const installed = findOnPath(harness.executable, env) !== undefined;
      const keyProfile = harness.authProfiles.find((profile) => findKeyVariables(profile, env))?.id;
      return { harness, installed, keyProfile, score: (installed ? 2 : 0) + (keyProfile ? 1 : 0) };
    })
    .sort((a, b) => b.score - a.score);
  if (!best) return problem("HOSTED_UNAVAILABLE", details);
  const { harness, installed, keyProfile } = best;
  const suggestedArgv = [
    ...["cli", "harness", "use", harness.id],
    ...option("--auth-profile", keyProfile),
    ...(harness.suggestedOptions ?? []),
  ];
  const first = installed
    ? "Choose a harness"
    : `Install one (${harness.installCommand}), then choose it`;
  const action = `${first}: prose ${shellWords(suggestedArgv)}`;
  return problem("HOSTED_UNAVAILABLE", { ...details, suggestedArgv, action });
}
