// From the live suite's options to the harness, the model and the one key that its runs get.
import { parseArgs } from "node:util";
import { UsageError } from "../../build/script.ts";
import type { Environment } from "../../src/contract/runner.ts";
import { type AuthProfile, findKeyVariables } from "../../src/harness/auth/profile.ts";
import type { Harness } from "../../src/harness/harness.ts";
import { harnesses } from "../../src/harness/list.ts";

export const USAGE = `Usage: npm run test:live -- --harness ID [OPTIONS]

Runs five small jobs on a live model. It needs the provider's key in its usual variable;
a local server takes any word.

  --harness ID         ${harnesses.map(({ id }) => id).join(", ")}
  --model MODEL        as for prose
  --provider-url URL   a local server or a gateway
  --auth-profile ID    which key to use, if several are set
  --access LEVEL       workspace, or full where nothing can keep that (workspace)
  --timeout DUR        for each job (2m)

Exit: 0 if every row passed or was skipped, 1 if one failed, 2 if one is undecided.`;

export interface Target {
  harness: Harness;
  profile: AuthProfile;
  model: string | undefined;
  providerUrl: string | undefined;
  access: string;
  /** All that a run gets of the caller's environment, and the options as prose's variables. */
  env: Environment;
}

/** A login is of no use in an empty HOME, and only a key that the meter carries can be capped. */
function chooseProfile(harness: Harness, named: string | undefined, env: Environment): AuthProfile {
  const metered = harness.authProfiles.filter(({ provider, needs }) => provider && needs);
  const listIds = (profiles: AuthProfile[]) => profiles.map(({ id }) => id).join(", ");
  const allowed = metered.filter(({ id }) => id === (named ?? id));
  if (allowed.length === 0) throw new UsageError(`--auth-profile takes ${listIds(metered)}.`);
  const keyed = allowed.filter((profile) => findKeyVariables(profile, env));
  if (keyed.length === 1) return keyed[0];
  if (keyed.length > 1) throw new UsageError(`Choose an --auth-profile: ${listIds(keyed)}.`);
  throw new UsageError(`Set ${allowed.map(({ needs }) => needs[0]).join(" or ")}.`);
}

export function readTarget(args: string[], env: Environment): Target {
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    args,
    options: {
      harness: text,
      model: text,
      "provider-url": text,
      "auth-profile": text,
      access: { ...text, default: "workspace" },
      timeout: { ...text, default: "2m" },
    },
  });
  const { model, access, timeout } = values;
  const harness = harnesses.find(({ id }) => id === values.harness);
  if (!harness) throw new UsageError("--harness must name one of the harnesses below.");
  if (!["workspace", "full"].includes(access)) {
    throw new UsageError("--access takes workspace or full.");
  }
  const profile = chooseProfile(harness, values["auth-profile"], env);
  // A gateway's key must not go to the vendor.
  const providerUrl = values["provider-url"] ?? (env[profile.providerUrl?.variable] || undefined);
  if (providerUrl !== undefined && !/^https?:$/.test(URL.parse(providerUrl)?.protocol)) {
    throw new UsageError("--provider-url takes an address such as http://127.0.0.1:8080.");
  }
  const passed = ["PATH", "PRIME_AGENT_KERNEL_PYTHON", ...findKeyVariables(profile, env)];
  return {
    ...{ harness, profile, model, providerUrl, access },
    env: {
      ...Object.fromEntries(passed.map((name) => [name, env[name]])),
      PROSE_HARNESS: harness.id,
      PROSE_AUTH_PROFILE: profile.id,
      PROSE_MODEL: model,
      PROSE_PROVIDER_URL: providerUrl,
      PROSE_ACCESS: access,
      PROSE_TIMEOUT: timeout,
    },
  };
}
