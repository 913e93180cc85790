// Plans the launch of prose-agents-sdk, and chooses its limits.

import { join } from "node:path";
import {
  type AgentsSdkLimits,
  completeLimits,
  SHELL_SECRETS_VARIABLE,
} from "../../contract/agents-sdk.ts";
import type { Warning } from "../../contract/result.ts";
import { RECURSION_VARIABLE } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { toMilliseconds } from "../../contract/setting-kinds.ts";
import { general, shared } from "../../contract/settings.ts";
import {
  type AdapterInput,
  type ConfiguredAdapter,
  describeEndpoints,
  type Launch,
  type LaunchRequest,
  option,
} from "../adapter.ts";
import { formatHeaders } from "../auth/route.ts";
import { AgentsSdkSession } from "./session.ts";
import { agentsSdkSettings as rows } from "./settings.ts";

function toSeconds(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : toMilliseconds(duration) / 1000;
}

/** Undefined unless the user gave `--timeout`. */
function readRunSeconds(settings: Settings): number | undefined {
  const isGiven = settings.source(general.timeout).kind !== "default";
  return isGiven ? toSeconds(settings.get(general.timeout)) : undefined;
}

/** A limit that is not set follows the user's `--timeout`, so that it does not end the job sooner. */
function readLimits(settings: Settings): Partial<AgentsSdkLimits> {
  const seconds = readRunSeconds(settings);
  // One turn a second is more than a model takes, and still ends a server that answers at once.
  const turns = seconds && Math.max(Math.ceil(seconds), completeLimits().maxTurns);
  return {
    maxTurns: settings.get(shared.nativeMaxTurns) ?? turns,
    timeoutSeconds: toSeconds(settings.get(rows.timeout)) ?? seconds,
    toolTimeoutSeconds: toSeconds(settings.get(rows.toolTimeout)) ?? seconds,
    maxOutputTokens: settings.get(rows.maxOutputTokens),
  };
}

function warnOfTighterDeadline(settings: Settings): Warning[] {
  const { timeoutSeconds } = completeLimits(readLimits(settings));
  if (timeoutSeconds >= (readRunSeconds(settings) ?? 0)) return [];
  const message = `--native-timeout (${timeoutSeconds} s) ends the job before --timeout ${settings.get(general.timeout)}. Remove it, and it follows --timeout.`;
  return [{ code: "NATIVE_LIMIT_TIGHTER", message }];
}

/** Well below what one argument can hold. A longer task goes in a file. */
const LONGEST_PROMPT_ARGUMENT_BYTES = 100_000;

function planLaunch({ settings, cwd, env }: AdapterInput, request: LaunchRequest): Launch {
  const { input, route, remainingMs, directory, history, answerSchema, mcpEndpoints } = request;
  const kernelFile = join(directory.path, "kernel.md");
  const taskFile = join(directory.path, "task.json");
  const schemaFile = join(directory.path, "answer-schema.json");
  const serversFile = join(directory.path, "mcp.json");
  const historyFile = history && (history.file ?? join(history.directory, "conversation.jsonl"));
  const schema = answerSchema?.isClosed ? JSON.stringify(answerSchema.schema) : undefined;
  const servers =
    mcpEndpoints.length > 0 ? JSON.stringify(describeEndpoints(mcpEndpoints)) : undefined;
  const taskFits = Buffer.byteLength(input) <= LONGEST_PROMPT_ARGUMENT_BYTES;
  const limits = readLimits(settings);
  // The agent gets the sooner of the two deadlines, so that it waits for no retry past either.
  const hasRunDeadline = remainingMs <= 1000 * completeLimits(limits).timeoutSeconds;
  // Without the recursion token, a command could start prose again from inside the run.
  const shellSecrets = [RECURSION_VARIABLE, ...Object.keys(env)];
  const query = route.query && `?${route.query}`;
  return {
    args: [
      ...["--cwd", cwd, "--instructions", kernelFile],
      ...option("--model", settings.get(general.model)),
      ...(taskFits ? ["--prompt", input] : ["--prompt-file", taskFile]),
      ...option("--history", historyFile),
      ...option("--answer-schema", schema && schemaFile),
      ...option("--mcp-config", servers && serversFile),
      ...option("--max-turns", limits.maxTurns),
      ...option("--timeout", hasRunDeadline ? remainingMs / 1000 : limits.timeoutSeconds),
      ...option("--tool-timeout", limits.toolTimeoutSeconds),
      ...option("--max-output-tokens", limits.maxOutputTokens),
    ],
    env: {
      OPENAI_BASE_URL: route.providerUrl ? route.providerUrl + query : undefined,
      OPENAI_CUSTOM_HEADERS: formatHeaders(route.headers),
      [SHELL_SECRETS_VARIABLE]: shellSecrets.join(","),
    },
    directories: [],
    files: {
      [kernelFile]: request.instructions,
      [taskFile]: taskFits ? undefined : input,
      [schemaFile]: schema,
      [serversFile]: servers,
    },
    createSession: () => new AgentsSdkSession(hasRunDeadline),
  };
}

export function configure(config: AdapterInput): ConfiguredAdapter {
  return {
    warnings: warnOfTighterDeadline(config.settings),
    wireModel: config.settings.get(general.model),
    reportFields: () => ({ nativeLimits: completeLimits(readLimits(config.settings)) }),
    planLaunch: (request) => planLaunch(config, request),
  };
}
