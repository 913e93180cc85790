import { join } from "node:path";
import {
  type AgentsSdkLimits,
  agentsSdkLimits,
  SHELL_SECRETS_VARIABLE,
} from "../../contract/agents-sdk.ts";
import { RECURSION_VARIABLE } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { milliseconds } from "../../contract/setting-kinds.ts";
import { general, shared } from "../../contract/settings.ts";
import type { Choice, Configured, Launch, LaunchRequest } from "../adapter.ts";
import { withV1 } from "../auth.ts";
import { option } from "../option.ts";
import { AgentsSdkSession } from "./session.ts";
import { agentsSdkSettings as rows } from "./settings.ts";

/** Well below what one argument can hold. A longer task goes in a file. */
const LONGEST_PROMPT_ARGUMENT_BYTES = 100_000;

function seconds(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : milliseconds(duration) / 1000;
}

function chosenLimits(settings: Settings): Partial<AgentsSdkLimits> {
  return {
    maxTurns: settings.get(shared.nativeMaxTurns),
    timeoutSeconds: seconds(settings.get(rows.timeout)),
    toolTimeoutSeconds: seconds(settings.get(rows.toolTimeout)),
  };
}

function plan(
  { settings, auth, cwd }: Choice,
  { instructions, task, directory }: LaunchRequest,
): Launch {
  const kernelFile = join(directory.path, "kernel.md");
  const taskFile = join(directory.path, "task.json");
  const taskFits = Buffer.byteLength(task) <= LONGEST_PROMPT_ARGUMENT_BYTES;
  const limits = chosenLimits(settings);
  // Without the token, a command could start prose again from inside the run.
  const shellSecrets = [RECURSION_VARIABLE, ...settings.get(general.passEnv)];
  return {
    args: [
      ...["--cwd", cwd, "--instructions", kernelFile],
      ...option("--model", settings.get(general.model)),
      ...(taskFits ? ["--prompt", task] : ["--prompt-file", taskFile]),
      ...option("--max-turns", limits.maxTurns),
      ...option("--timeout", limits.timeoutSeconds),
      ...option("--tool-timeout", limits.toolTimeoutSeconds),
    ],
    env: {
      OPENAI_BASE_URL: auth.providerUrl ? withV1(auth.providerUrl) : undefined,
      [SHELL_SECRETS_VARIABLE]: shellSecrets.join(","),
    },
    directories: [],
    files: { [kernelFile]: instructions, ...(!taskFits && { [taskFile]: task }) },
    session: new AgentsSdkSession(),
  };
}

export function configure(choice: Choice): Configured {
  return {
    warnings: [],
    blocks: () => ({ nativeLimits: agentsSdkLimits(chosenLimits(choice.settings)) }),
    plan: (request) => plan(choice, request),
  };
}
