import { shared } from "../../contract/settings.ts";
import type { Harness } from "../harness.ts";
import { instructions } from "../rehearsal-notes.ts";
import { anthropic, otherKeyProfiles, RESERVED_VARIABLES } from "../rpc/profiles.ts";

export const omp: Harness = {
  id: "omp",
  family: "omp",
  transport: "rpc",
  runtime: "installed-process",
  placement: "system-append",
  respacesKernel: true,
  isolation: "partial",
  executable: "omp",
  versionLine: /^omp\/(\d\S*)$/,
  versions: { tested: ["18.1.16", "18.2.3"], inherited: ["18.0.9"] },
  probeDirectories: ["HOME"],
  // Bun, and then OMP, read bunfig.toml and .env from where they start, but not from --cwd.
  startsOutsideWorkspace: true,
  installCommand: "npm install -g @oh-my-pi/pi-coding-agent@18.1.16",
  prerequisites: [
    { executable: "bun", versionRange: ">=1.3.14", installCommand: "npm install -g bun" },
  ],
  settings: [shared.maxCost, shared.maxTokens],
  authProfiles: [
    { id: "omp-harness-login", kind: "login" },
    { ...anthropic, needs: [["ANTHROPIC_API_KEY"], ["ANTHROPIC_OAUTH_TOKEN"]] },
    ...otherKeyProfiles,
  ],
  reservedVariables: RESERVED_VARIABLES,
  streamsPartialOutput: true,
  rehearsal: {
    settings: { auth_profile: "openai", model: "local/scripted" },
    shellTool: { name: "bash", toInput: (command) => ({ command }) },
    plants: { ".omp/SYSTEM.md": instructions, "~/.omp/agent/AGENTS.md": instructions },
  },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};
