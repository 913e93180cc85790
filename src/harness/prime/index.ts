// What the runner knows about Prime without loading its adapter.
import { shared } from "../../contract/settings.ts";
import { anthropic } from "../auth/profile.ts";
import type { Harness } from "../harness.ts";
import { instructions } from "../rehearsal-notes.ts";
import { IGNORED_VARIABLES, otherKeyProfiles, RPC_HARNESS } from "../rpc/descriptor.ts";
import { describeInstall } from "./install-command.ts";

export const prime: Harness = {
  ...RPC_HARNESS,
  id: "prime",
  family: "prime",
  executable: "prime-agent",
  versionLine: /^(?:prime-agent )?(\d+\.\d+\.\d\S*)$/,
  versions: { tested: ["0.8.0"], inherited: ["0.7.0", "0.8.1"] },
  divertProbe: (throwaway) => ({ PRIME_AGENT_CODING_AGENT_DIR: throwaway }),
  installCommand: describeInstall("0.8.0"),
  settings: [shared.maxFixes, shared.sessionDir, shared.mcpConfig],
  authProfiles: [{ id: "prime-harness-login", kind: "login" }, anthropic, ...otherKeyProfiles],
  tuningVariables: ["PRIME_AGENT_KERNEL_*", "PI_CACHE_RETENTION", "RLM_MAX_DEPTH"],
  ignoredVariables: {
    ...IGNORED_VARIABLES,
    "prime-harness-login": ["PI_CODING_AGENT_DIR", "PRIME_AGENT_CODING_AGENT_DIR"],
  },
  rehearsal: {
    settings: { auth_profile: "openai", model: "local/scripted" },
    shellTool: { name: "ipython", toInput: (command) => ({ code: `%%bash\n${command}` }) },
    unwantedFiles: {
      ".prime/agent/SYSTEM.md": instructions,
      "~/.prime/agent/AGENTS.md": instructions,
    },
  },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};
