import { join } from "node:path";
import type { Setting } from "../../contract/setting.ts";
import { milliseconds } from "../../contract/setting-kinds.ts";
import { general, shared } from "../../contract/settings.ts";
import type { Choice, Configured } from "../adapter.ts";
import { withV1 } from "../auth.ts";
import { option } from "../option.ts";
import { AgentsSdkSession } from "./session.ts";
import { agentsSdkSettings as rows } from "./settings.ts";

export function configure({ settings, auth, cwd }: Choice): Configured {
  const seconds = (row: Setting<string | undefined>): number | undefined => {
    const duration = settings.get(row);
    return duration === undefined ? undefined : milliseconds(duration) / 1000;
  };
  const maxTurns = settings.get(shared.nativeMaxTurns);
  const nativeLimits = {
    maxTurns: maxTurns ?? 20,
    timeoutSeconds: seconds(rows.timeout) ?? 180,
    toolTimeoutSeconds: seconds(rows.toolTimeout) ?? 30,
    maxOutputTokens: 12_000,
  };
  return {
    warnings: [],
    blocks: () => ({ nativeLimits }),
    plan({ kernel, task, directory }) {
      const kernelFile = join(directory.path, "kernel.md");
      return {
        args: [
          ...["--cwd", cwd, "--instructions", kernelFile],
          ...option("--model", settings.get(general.model)),
          ...["--prompt", task],
          ...option("--max-turns", maxTurns),
          ...option("--timeout", seconds(rows.timeout)),
          ...option("--tool-timeout", seconds(rows.toolTimeout)),
        ],
        env: auth.providerUrl ? { OPENAI_BASE_URL: withV1(auth.providerUrl) } : {},
        directories: [],
        files: { [kernelFile]: kernel.text },
        session: new AgentsSdkSession(),
      };
    },
  };
}
