// The settings that only prose-agents-sdk takes.
import { type Setting, setting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";

export const agentsSdkSettings = {
  timeout: setting({
    key: "native_timeout",
    kind: kind.duration,
    once: true,
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "The harness's own deadline (else --timeout if given, or 180s)",
  }),
  toolTimeout: setting({
    key: "native_tool_timeout",
    kind: kind.duration,
    once: true,
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "The deadline for one command (else --timeout if given, or 30s)",
  }),
  maxOutputTokens: setting({
    key: "native_max_output_tokens",
    kind: kind.count,
    once: true,
    policy: { project: "allow", late: "refuse", matrix: "file" },
    help: "The harness's cap on one reply, reasoning included (32000 otherwise)",
  }),
} satisfies Record<string, Setting>;
