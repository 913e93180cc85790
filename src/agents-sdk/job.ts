// What a job is and how it can fail, and the way to one from argv, the files that it names and the environment.
import { parseArgs, parseEnv } from "node:util";
import * as z from "zod/mini";
import { type AgentsSdkLimits, completeLimits } from "../contract/agents-sdk.ts";
import { messageOf } from "../contract/errors.ts";
import { type Environment, RECURSION_VARIABLE } from "../contract/runner.ts";
import { count } from "../contract/setting-kinds.ts";
import { decodeText, readFileUpTo } from "../platform/bounded-input.ts";
import { parseJson } from "../platform/parse-json.ts";
import { realDirectory } from "../platform/paths.ts";

const DEFAULT_MODEL = "gpt-6.1-sol";
/** Room for a 1 MiB task in which JSON escaped every character. */
const MAX_FILE_BYTES = 8 * 1024 * 1024;
const LONGEST_SECONDS = 24 * 3600;
const FITS_A_HEADER = /^[ -~]+$/;

const defaults = completeLimits();

export const USAGE = `Runs one task with the OpenAI Agents SDK, and reports it as JSON lines.
It is usually started by \`prose --harness agents-sdk\`.

Usage: prose-agents-sdk --prompt TEXT [OPTIONS]

  --prompt TEXT           The task
  --prompt-file FILE      The task, if it is too long for an argument
  --instructions FILE     Appended to the system prompt
  --history FILE          Keep the conversation here; if FILE holds one, continue it
  --answer-schema FILE    A JSON Schema for OpenAI's strict structured output
  --mcp-config FILE       The url and headers of each Streamable HTTP server, under mcpServers
  --cwd DIR               Where commands run (the current directory)
  --model MODEL           The model (${DEFAULT_MODEL})
  --max-turns N           Model replies, delegated ones included (${defaults.maxTurns})
  --timeout SECONDS       Deadline for the run (${defaults.timeoutSeconds})
  --tool-timeout SECONDS  Deadline for one command (${defaults.toolTimeoutSeconds})
  --max-output-tokens N   Tokens in one reply, reasoning included (${defaults.maxOutputTokens})
  --env-file FILE         Read OPENAI_API_KEY, and nothing else, from this file
  --version, --help

Environment: OPENAI_API_KEY, OPENAI_BASE_URL`;

const serversFile = z.object({
  mcpServers: z.record(
    z.string(),
    z.object({ url: z.url(), headers: z.optional(z.record(z.string(), z.string())) }),
  ),
});

export interface Job {
  cwd: string;
  model: string;
  instructions: string;
  prompt: string;
  apiKey: string;
  historyFile: string | undefined;
  answerSchema: Record<string, unknown> | undefined;
  mcpServers: z.infer<typeof serversFile>["mcpServers"];
  limits: AgentsSdkLimits;
  /** The user set `limits.maxOutputTokens`, so it is never lowered. */
  isOutputLimitChosen: boolean;
  /** For messages: a user of prose knows --max-turns as --native-max-turns, and so on. */
  flagPrefix: "--" | "--native-";
}

interface FailureFields {
  /** Default: `SetupError` if there is a `setup_reason`, and else `ExecutionError`. */
  error_type?: "MaxTurnsExceeded" | "TimeoutError" | "CancelledError";
  setup_reason?: "credential-or-permission" | "model-unavailable" | "local-input";
  http_status?: number;
  /** How the model's reply ended, if the request itself did not fail. */
  stop_reason?: string;
  /** Whether another run may succeed. */
  retryable?: boolean;
}

/** Why the run ended badly, in the terms of its `error` record. */
export class JobFailure extends Error {
  constructor(
    message: string,
    readonly fields: FailureFields = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const text = { type: "string" } as const;
const OPTIONS = {
  prompt: text,
  "prompt-file": text,
  instructions: text,
  history: text,
  "answer-schema": text,
  "mcp-config": text,
  cwd: text,
  model: text,
  "max-turns": text,
  timeout: text,
  "tool-timeout": text,
  "max-output-tokens": text,
  "env-file": text,
};

type Name = keyof typeof OPTIONS;
type Values = Partial<Record<Name, string>>;

function inputError(complaint: string): JobFailure {
  const words = `${complaint}. See prose-agents-sdk --help.`;
  return new JobFailure(words, { setup_reason: "local-input" });
}

function parse(args: string[]): Values {
  try {
    return parseArgs({ args, options: OPTIONS }).values;
  } catch (error) {
    throw inputError(messageOf(error).replace(/\.$/, ""));
  }
}

function readFileOption(values: Values, name: Name): string | undefined {
  const path = values[name];
  try {
    return path === undefined ? undefined : decodeText(readFileUpTo(path, MAX_FILE_BYTES));
  } catch (error) {
    throw inputError(`--${name} names ${path}, which ${messageOf(error)}`);
  }
}

function readJsonOption<Value>(
  values: Values,
  name: Name,
  schema: z.ZodMiniType<Value>,
): Value | undefined {
  const text = readFileOption(values, name);
  if (text === undefined) return undefined;
  const { data } = schema.safeParse(parseJson(text));
  if (data) return data;
  throw inputError(`--${name} names ${values[name]}, which does not hold the JSON that it takes`);
}

function readSeconds(values: Values, name: Name): number | undefined {
  if (values[name] === undefined) return undefined;
  const seconds = Number(values[name]);
  if (seconds > 0 && seconds <= LONGEST_SECONDS) return seconds;
  throw inputError(`--${name} must be a number of seconds above 0, and at most ${LONGEST_SECONDS}`);
}

function readCount(values: Values, name: Name): number | undefined {
  const { data } = count.schema().safeParse(values[name]);
  if (data || values[name] === undefined) return data;
  throw inputError(`--${name} must be ${count.expected}`);
}

function readPrompt(values: Values): string {
  if (values.prompt !== undefined && values["prompt-file"] !== undefined) {
    throw inputError("Give --prompt or --prompt-file, not both");
  }
  const prompt = values.prompt ?? readFileOption(values, "prompt-file");
  if (prompt?.trim()) return prompt;
  throw inputError("There is no task: give --prompt or --prompt-file");
}

function readKey(values: Values, env: Environment): string {
  const file = readFileOption(values, "env-file");
  const key = (file === undefined ? env : parseEnv(file)).OPENAI_API_KEY?.trim();
  if (key && FITS_A_HEADER.test(key)) return key;
  const fault = key ? "has a line break or a character outside ASCII" : "is not set";
  const place = values["env-file"] ?? "the environment";
  const words = `OPENAI_API_KEY ${fault} in ${place}.`;
  throw new JobFailure(words, { setup_reason: "credential-or-permission" });
}

export function readJob(args: string[], env: Environment): Job {
  const values = parse(args);
  const cwd = realDirectory(values.cwd ?? ".");
  if (!cwd) throw inputError(`--cwd names ${values.cwd}, which is not a directory`);
  return {
    cwd,
    model: values.model ?? DEFAULT_MODEL,
    instructions: readFileOption(values, "instructions") ?? "",
    prompt: readPrompt(values),
    historyFile: values.history,
    answerSchema: readJsonOption(values, "answer-schema", z.record(z.string(), z.unknown())),
    mcpServers: readJsonOption(values, "mcp-config", serversFile)?.mcpServers ?? {},
    limits: completeLimits({
      maxTurns: readCount(values, "max-turns"),
      maxOutputTokens: readCount(values, "max-output-tokens"),
      timeoutSeconds: readSeconds(values, "timeout"),
      toolTimeoutSeconds: readSeconds(values, "tool-timeout"),
    }),
    isOutputLimitChosen: values["max-output-tokens"] !== undefined,
    flagPrefix: env[RECURSION_VARIABLE] === undefined ? "--" : "--native-",
    apiKey: readKey(values, env),
  };
}
