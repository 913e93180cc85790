// The settings that OpenCode's descriptor, its adapter and our plugin share.

import { setting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import type { History } from "../adapter.ts";

/** For a model that OpenCode does not know. Few hosted models have less, and those refuse a longer prompt. */
export const DEFAULT_CONTEXT_TOKENS = 128_000;

export const contextTokens = setting({
  key: "native_context_tokens",
  kind: kind.count,
  once: true,
  policy: { project: "allow", late: "forward", matrix: "file" },
  help: `The model's context window (${DEFAULT_CONTEXT_TOKENS} otherwise, unless the harness knows the model)`,
});

/** Where OpenCode would otherwise keep files in the user's HOME. */
export function divertDirectories(root: string): Record<string, string> {
  const kinds = ["CONFIG", "DATA", "STATE", "CACHE"];
  const pairs = kinds.map((kind) => [`XDG_${kind}_HOME`, `${root}/${kind.toLowerCase()}`]);
  return { ...Object.fromEntries(pairs), OPENCODE_TEST_HOME: root };
}

/** What plugin.mjs is given. */
export interface PluginOptions {
  /** For the agent's commands, in place of ours. Null removes one. */
  variables: Record<string, string | null>;
  database: string;
  history: History | undefined;
  /** The file of instructions. */
  kernel: string;
  /** OpenAI looks for a cached prompt under this key. OpenCode's own is new in each run. */
  cacheKey: string;
  contextTokens: { chosen: number | undefined; ifUnknown: number };
}
