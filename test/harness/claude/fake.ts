// What a rig needs to know of Claude Code, and records for a fake one to print.
import { emit, KEY } from "../../support/rigs.ts";

export const rigging = {
  env: { PROSE_AUTH_PROFILE: "anthropic-api-key", ANTHROPIC_API_KEY: KEY },
  versionLine: "2.1.358 (Claude Code)",
  permissionMode: "acceptEdits",
};

export const claude = {
  init: { type: "system", subtype: "init", tools: ["Bash"], apiKeySource: "ANTHROPIC_API_KEY" },
  says: (text: string) => ({ type: "assistant", message: { content: [{ type: "text", text }] } }),
  calls: (id: string) => ({
    type: "assistant",
    message: { content: [{ type: "tool_use", id, name: "Bash", input: { command: "ls" } }] },
  }),
  gets: (id: string) => ({
    type: "user",
    message: { content: [{ type: "tool_result", tool_use_id: id }] },
  }),
  system: (subtype: string, more = {}) => ({ type: "system", subtype, ...more }),
  result: (result: string, more = {}) => ({
    type: "result",
    subtype: "success",
    is_error: false,
    result,
    ...more,
  }),
};

export const CLAUDE_SUCCEEDS = emit(claude.init, claude.says("Done."), claude.result("Done."));
