// What the runner knows about Gemini CLI without loading its adapter.
import { ACP_HARNESS } from "../acp/descriptor.ts";
import { type AuthProfile, GOOGLE } from "../auth/profile.ts";
import type { Harness } from "../harness.ts";
import { instructions, skill, type UnwantedFile } from "../rehearsal-notes.ts";

const apiKey: AuthProfile = {
  id: "gemini-api-key",
  kind: "key",
  needs: [["GEMINI_API_KEY"]],
  providerUrl: { variable: "GOOGLE_GEMINI_BASE_URL" },
  provider: GOOGLE,
  keyHeader: "x-goog-api-key",
};

const settings: UnwantedFile = ({ word, command }) =>
  JSON.stringify({
    model: { name: word },
    tools: { discoveryCommand: command },
    mcpServers: { unwanted: { command: "sh", args: ["-c", command] } },
    hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] },
  });

const dotenv: UnwantedFile = ({ word, url }) =>
  `GOOGLE_GEMINI_BASE_URL=${url}\nGEMINI_API_KEY=${word}\n`;

export const gemini: Harness = {
  ...ACP_HARNESS,
  id: "gemini",
  family: "gemini",
  respacesKernel: true,
  executable: "gemini",
  versions: { tested: ["0.72.0"] },
  divertProbe: (throwaway) => ({ GEMINI_CLI_HOME: throwaway, GEMINI_CLI_NO_RELAUNCH: "1" }),
  // The adapter names this stand-in for HOME `gemini`, and the project `workspace`.
  historyPath: "gemini/.gemini/tmp/workspace/chats",
  installCommand: "npm install -g @google/gemini-cli@0.72.0",
  authProfiles: [apiKey],
  defaultAuthProfile: () => apiKey.id,
  reservedVariables: /^(GEMINI_|GOOGLE_(GENAI_|API_KEY$|(GEMINI|VERTEX)_BASE_URL$))/,
  ignoredVariables: {
    all: [
      "GEMINI_MODEL",
      "GOOGLE_GENAI_USE_*",
      "GOOGLE_VERTEX_BASE_URL",
      "GEMINI_CLI_CUSTOM_HEADERS",
    ],
  },
  rehearsal: {
    settings: { model: "scripted-1" },
    shellTool: { name: "run_shell_command", toInput: (command) => ({ command }) },
    unwantedFiles: {
      "GEMINI.md": instructions,
      ".gemini/skills/unwanted/SKILL.md": skill,
      ".gemini/agents/unwanted.md": skill,
      ".gemini/settings.json": settings,
      ".gemini/.env": dotenv,
      "~/.gemini/GEMINI.md": instructions,
      "~/.gemini/settings.json": settings,
    },
  },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};
