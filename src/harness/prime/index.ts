import { shared } from "../../contract/settings.ts";
import type { Harness } from "../harness.ts";
import { anthropic, otherKeyProfiles, RESERVED_VARIABLES } from "../rpc/profiles.ts";

export const prime: Harness = {
  id: "prime",
  family: "prime",
  transport: "rpc",
  runtime: "installed-process",
  placement: "system-append",
  isolation: "partial",
  executable: "prime-agent",
  versionLine: /^(?:prime-agent )?(\d+\.\d+\.\d\S*)$/,
  probeDirectories: ["HOME"],
  installCommand:
    "curl -fsSL https://app.primeintellect.ai/prime-agent/install.sh | PRIME_AGENT_VERSION=0.8.0 sh",
  settings: [shared.maxCost, shared.maxTokens],
  authProfiles: [{ id: "prime-harness-login", route: "login" }, anthropic, ...otherKeyProfiles],
  reservedVariables: RESERVED_VARIABLES,
  streamsPartialOutput: true,
  rehearsal: { auth_profile: "openai", model: "local/scripted" },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};
