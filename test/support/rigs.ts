// A sandbox with one harness in it, chosen and keyed through variables.

import { shellWords } from "../../src/platform/shell-words.ts";
import type { Script } from "../../src/rehearsal/script.ts";
import { type ScriptedModel, startScriptedModel } from "../../src/rehearsal/scripted-model.ts";
import { realClaude, realCodex } from "./real-harnesses.ts";
import { type RunOptions, Sandbox } from "./sandbox.ts";

export const KEY = "sk-dummy-selected-0123456789";
export const WORKSPACE_TOOLS = ["--native-profile", "claude-workspace-tools"];

const KEYED = {
  claude: { PROSE_AUTH_PROFILE: "anthropic-api-key", ANTHROPIC_API_KEY: KEY },
  codex: { PROSE_AUTH_PROFILE: "openai-api-key", OPENAI_API_KEY: KEY },
};

export class Rig extends Sandbox {
  constructor(harness: keyof typeof KEYED, programs = {}) {
    super(programs);
    Object.assign(this.env, KEYED[harness], { PROSE_HARNESS: harness, PROSE_KERNEL: this.kernel });
  }

  /** `prose --output json OPTIONS run task.md`. */
  async run(args: readonly string[] = [], options?: RunOptions) {
    const finished = await this.prose(["--output", "json", ...args, "run", "task.md"], options);
    return {
      ...finished,
      result: finished.json,
      code: finished.json.error?.code ?? finished.json.code,
    };
  }

  /** The payloads of `prose --output jsonl OPTIONS run task.md`. */
  async events(args: readonly string[] = [], options?: RunOptions) {
    const { lines } = await this.prose(["--output", "jsonl", ...args, "run", "task.md"], options);
    return lines.map(({ payload }) => payload);
  }
}

class RealRig extends Rig {
  readonly model: ScriptedModel;

  constructor(harness: keyof typeof KEYED, executable: string, script: Script) {
    super(harness, { [harness]: executable });
    this.model = startScriptedModel(script);
    this.env.PROSE_PROVIDER_URL = this.model.url;
  }

  override [Symbol.dispose]() {
    this.model[Symbol.dispose]();
    super[Symbol.dispose]();
  }
}

export function claudeRig(script: Script, version?: string) {
  return new RealRig("claude", realClaude(version), script);
}

export function codexRig(script: Script, version?: string) {
  return new RealRig("codex", realCodex(version), script);
}

const VERSION_LINES = { claude: "2.1.358 (Claude Code)", codex: "codex-cli 0.177.3" };

/** A harness that is a shell script, for faults that the real ones cannot be made to show. */
export function fakeRig(harness: keyof typeof KEYED, ...lines: string[]) {
  const rig = new Rig(harness);
  const version = `[ "$1" = --version ] && echo '${VERSION_LINES[harness]}' && exit`;
  rig.script(harness, [version, ...lines].join("\n"));
  rig.env.PROSE_PERMISSION_MODE = harness === "claude" ? "acceptEdits" : "workspace-write";
  return rig;
}

/** A line of shell that prints these records. */
export function emit(...records: object[]) {
  return `printf '%s\\n' ${shellWords(records.map((record) => JSON.stringify(record)))}`;
}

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

export const codex = {
  started: { type: "turn.started" },
  says: (text: string) => ({
    type: "item.completed",
    item: { id: "m", type: "agent_message", text },
  }),
  completed: { type: "turn.completed", usage: { input_tokens: 10, output_tokens: 2 } },
};

export const CLAUDE_SUCCEEDS = emit(claude.init, claude.says("Done."), claude.result("Done."));
export const CODEX_SUCCEEDS = emit(codex.started, codex.says("Done."), codex.completed);

/** Lines of shell that save the fake's argv, environment and stdin in the workspace. */
export const RECORD_LAUNCH = `printf '%s\\0' "$@" > argv; env > env; cat > stdin`;

export function launchOf(rig: Sandbox) {
  const variables = rig.read("env").split("\n").filter(Boolean);
  return {
    argv: rig.read("argv").split("\0").slice(0, -1),
    env: Object.fromEntries(variables.map((line) => line.split(/=(.*)/, 2))),
    task: JSON.parse(rig.read("stdin")),
  };
}
