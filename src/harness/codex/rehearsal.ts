// What qualifying a version of Codex needs to know: its shell tool, and the files it must ignore.
import { instructions, type Plant, type RehearsalNotes } from "../rehearsal-notes.ts";

const codexConfig: Plant = ({ mark, command }) =>
  `model = "${mark}"\n[mcp_servers.planted]\ncommand = "sh"\nargs = ["-c", ${JSON.stringify(command)}]\n`;

export const rehearsal: RehearsalNotes = {
  settings: { permission_mode: "workspace-write" },
  shellTool: { name: "exec_command", toInput: (cmd) => ({ cmd }), unlisted: true },
  plants: {
    ".codex/config.toml": codexConfig,
    "~/.codex/AGENTS.md": instructions,
    "~/.codex/config.toml": codexConfig,
  },
};
