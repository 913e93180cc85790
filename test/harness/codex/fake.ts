// What a rig needs to know of Codex, and records for a fake one to print.
import { emit, KEY } from "../../support/rigs.ts";

export const rigging = {
  env: { PROSE_AUTH_PROFILE: "openai-api-key", OPENAI_API_KEY: KEY },
  versionLine: "codex-cli 0.177.3",
  permissionMode: "workspace-write",
};

export const codex = {
  started: { type: "turn.started" },
  says: (text: string) => ({
    type: "item.completed",
    item: { id: "m", type: "agent_message", text },
  }),
  completed: { type: "turn.completed", usage: { input_tokens: 10, output_tokens: 2 } },
};

export const CODEX_SUCCEEDS = emit(codex.started, codex.says("Done."), codex.completed);

/** A line of shell that prints this many messages of a kilobyte. */
export const flood = (lines: number) =>
  `yes '${JSON.stringify(codex.says("x".repeat(1000)))}' | head -n ${lines}`;

export const bigMessage = (bytes: number) =>
  `printf '{"type":"item.completed","item":{"type":"agent_message","text":"'; head -c ${bytes} /dev/zero | tr '\\0' x; echo '"}}'`;
