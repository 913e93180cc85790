// What the runner knows about OMP without loading its adapter.
import { relative } from "node:path";
import { shared } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { anthropic } from "../auth/profile.ts";
import type { Harness } from "../harness.ts";
import { instructions } from "../rehearsal-notes.ts";
import { IGNORED_VARIABLES, otherKeyProfiles, RPC_HARNESS } from "../rpc/descriptor.ts";

export const omp: Harness = {
  ...RPC_HARNESS,
  id: "omp",
  family: "omp",
  respacesKernel: true,
  executable: "omp",
  versionLine: /^omp\/(\d\S*)$/,
  versions: { tested: ["18.1.16", "18.2.3", "19.9.4"], inherited: ["18.0.9"] },
  divertProbe: (throwaway, env) => ({
    PI_CONFIG_DIR: relative(homeDirectory(env), throwaway),
    BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
  }),
  // Bun, and then OMP, read bunfig.toml and .env from where they start, but not from --cwd.
  startsOutsideWorkspace: true,
  installCommand: "npm install -g @oh-my-pi/pi-coding-agent@19.9.4",
  prerequisites: [
    { executable: "bun", versionRange: ">=1.4.4", installCommand: "npm install -g bun" },
  ],
  settings: [shared.maxFixes, shared.sessionDir, shared.mcpConfig, shared.web],
  authProfiles: [
    { id: "omp-harness-login", kind: "login" },
    {
      ...anthropic,
      needs: [["ANTHROPIC_API_KEY"], ["ANTHROPIC_OAUTH_TOKEN"]],
      gatewayKeyHeader: "authorization",
    },
    ...otherKeyProfiles,
  ],
  tuningVariables: [
    ...["PI_CACHE_RETENTION", "PI_STREAM_*", "PI_OPENAI_STREAM_*", "PI_TASK_MAX_OUTPUT_*"],
    ...["PI_EDIT_VARIANT", "PI_BASH_NO_CI", "PI_NO_INTERLEAVED_THINKING", "PI_NO_STRICT"],
  ],
  ignoredVariables: {
    ...IGNORED_VARIABLES,
    all: ["PI_SMOL_MODEL", "PI_SLOW_MODEL", "PI_PLAN_MODEL"],
    "omp-harness-login": ["PI_CODING_AGENT_DIR", "OMP_PROFILE", "OMP_AUTH_*"],
  },
  // At every start it asks for the model lists of the providers that need no key for that.
  backgroundHosts: [
    ...["catalog.stencil.so", "models.dev", "coding-intl.dashscope.aliyuncs.com", "api.kilo.ai"],
    ...["api.venice.ai", "zenmux.ai", "openrouter.ai", "hyper.charm.land", "api.commandcode.ai"],
  ],
  rehearsal: {
    settings: { auth_profile: "openai", model: "local/scripted" },
    shellTool: { name: "bash", toInput: (command) => ({ command }) },
    unwantedFiles: { ".omp/SYSTEM.md": instructions, "~/.omp/agent/AGENTS.md": instructions },
  },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};
