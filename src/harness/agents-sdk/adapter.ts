import { join } from "node:path";
import {
  agentsSdkLimits,
  RUNNER_TIMEOUT_VARIABLE,
  SHELL_SECRETS_VARIABLE,
} from "../../contract/agents-sdk.ts";
import { RECURSION_VARIABLE } from "../../contract/runner.ts";
import { general } from "../../contract/settings.ts";
import type { Choice, Configured, Launch, LaunchRequest } from "../adapter.ts";
import { withV1 } from "../auth.ts";
import { option } from "../option.ts";
import { readChosenLimits, readRunnerSeconds, warnOfTighterLimits } from "./limits.ts";
import { AgentsSdkSession } from "./session.ts";

/** Well below what one argument can hold. A longer task goes in a file. */
const LONGEST_PROMPT_ARGUMENT_BYTES = 100_000;

function plan(
  { settings, auth, cwd }: Choice,
  { instructions, task, directory }: LaunchRequest,
): Launch {
  const kernelFile = join(directory.path, "kernel.md");
  const taskFile = join(directory.path, "task.json");
  const taskFits = Buffer.byteLength(task) <= LONGEST_PROMPT_ARGUMENT_BYTES;
  const limits = readChosenLimits(settings);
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
      [RUNNER_TIMEOUT_VARIABLE]: String(readRunnerSeconds(settings)),
      [SHELL_SECRETS_VARIABLE]: shellSecrets.join(","),
    },
    directories: [],
    files: { [kernelFile]: instructions, ...(!taskFits && { [taskFile]: task }) },
    session: new AgentsSdkSession(),
  };
}

export function configure(choice: Choice): Configured {
  return {
    warnings: warnOfTighterLimits(choice.settings),
    blocks: () => ({ nativeLimits: agentsSdkLimits(readChosenLimits(choice.settings)) }),
    plan: (request) => plan(choice, request),
  };
}
