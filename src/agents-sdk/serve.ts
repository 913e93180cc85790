// One job from argv to its last record, which is always one `final` or one `error`. The agent has a
// shell, the tools of any MCP servers, and `delegate`, which a delegate lacks.
import { Agent, type AgentInputItem, type AgentOptions, Runner, tool, user } from "@openai/agents";
import * as z from "zod";
import { messageOf } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { startTimer, unlessAborted } from "../platform/clock.ts";
import { openHistory } from "./history.ts";
import { type Job, JobFailure, readJob } from "./job.ts";
import { CountingModel } from "./model.ts";
import { RecordWriter, type Said, splitText } from "./record-writer.ts";
import { planRetries } from "./request-failure.ts";
import { MAX_STREAM_BYTES, Shell } from "./shell.ts";

const PREAMBLE = "You are an agent that works unattended. Use your tools to carry out the task.";

/** Tells the model why a tool failed. By default the SDK says only that something went wrong. */
function errorFunction(_context: unknown, error: unknown): string {
  return messageOf(error);
}

/** Returns the last reply. A delegate's failure arrives as the reason of `stop`. */
async function runAgent(
  job: Job,
  shell: Shell,
  writer: RecordWriter,
  stop: AbortController,
): Promise<Said> {
  const model = new CountingModel(job, writer);
  const instructions = `${PREAMBLE}\n\n${job.instructions}`;
  const modelSettings = {
    parallelToolCalls: false,
    retry: planRetries(job, writer),
    providerData: { service_tier: "default" },
  };
  const runner = new Runner({
    tracingDisabled: true,
    toolNotFoundBehavior: "return_error_to_model",
    toolExecution: { maxFunctionToolConcurrency: 1 },
  });

  async function ask(task: string | AgentInputItem[], own: Partial<AgentOptions>): Promise<Said> {
    const agent = new Agent({ name: "agent", instructions, model, modelSettings, ...own });
    // No limit here: CountingModel counts the turns, those of delegates included.
    const result = await runner.run(agent, task, { maxTurns: null, signal: stop.signal });
    return splitText(result.rawResponses.at(-1)?.output ?? []);
  }

  const executeShell = tool({
    name: "execute_shell",
    description: `Run a bash command in the workspace. It is killed after ${job.limits.toolTimeoutSeconds} s. You get the first ${MAX_STREAM_BYTES} bytes each of stdout and stderr.`,
    parameters: z.object({ command: z.string() }),
    errorFunction,
    execute: async ({ command }) => JSON.stringify(await shell.run(command)),
  });
  const hasServers = Object.keys(job.mcpServers).length > 0;
  const tools = [
    executeShell,
    ...(hasServers ? await (await import("./mcp-tools.ts")).connectServers(job) : []),
  ];
  const delegate = tool({
    name: "delegate",
    description:
      "Spawn a subagent with a fresh conversation, and wait for its answer. Use it only if the user or your instructions ask for a subagent or a separate session. Otherwise use execute_shell, and write your final answer yourself.",
    parameters: z.object({ task: z.string() }),
    errorFunction,
    execute: async ({ task }) => {
      const said = await ask(task, { tools }).catch((error) => stop.abort(error));
      const error = said?.answer.trim() ? undefined : "The agent ended without an answer.";
      return JSON.stringify({ output: said?.answer, error });
    },
  });
  const [earlier, mainModel] = job.historyFile ? openHistory(job.historyFile, model) : [[], model];
  // With the SDK's `outputType`, an answer that does not parse would be an error, and not an answer.
  const format = job.answerSchema && {
    type: "json_schema",
    name: "answer",
    strict: true,
    schema: job.answerSchema,
  };
  const providerData = { ...modelSettings.providerData, ...(format && { text: { format } }) };
  return ask([...earlier, user(job.prompt)], {
    tools: [...tools, delegate],
    model: mainModel,
    modelSettings: { ...modelSettings, providerData },
  });
}

function stopOnDeadlineOrSignal({ limits: { timeoutSeconds }, flagPrefix }: Job): AbortController {
  const stop = new AbortController();
  const cancel = (why: string): void =>
    stop.abort(new JobFailure(why, { error_type: "CancelledError" }));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => cancel(`The agent received ${signal}.`));
  }
  process.stdout.on("error", () => cancel("Standard output was closed."));
  const words = `The agent was not done after ${timeoutSeconds} s; ${flagPrefix}timeout raises that limit.`;
  const late = new JobFailure(words, { error_type: "TimeoutError" });
  startTimer(timeoutSeconds * 1000, () => stop.abort(late));
  return stop;
}

/** Returns the fields of the `final` record. */
async function runJob(job: Job, env: Environment, writer: RecordWriter): Promise<object> {
  const { model, cwd, limits, apiKey } = job;
  const stop = stopOnDeadlineOrSignal(job);
  writer.begin(model, apiKey, env);
  writer.write("start", { model, cwd, limits, permissions: { shell: "unsandboxed" } });
  await using shell = new Shell(job, env);
  const said = await unlessAborted(stop.signal, runAgent(job, shell, writer, stop));
  stop.signal.throwIfAborted();
  const stopped_commands = await shell.listUnfinished();
  return { output: said?.answer ?? "", text: said?.aside || undefined, stopped_commands };
}

export async function serve(argv: string[], env: Environment): Promise<number> {
  const writer = new RecordWriter();
  let job: Job | undefined;
  try {
    job = readJob(argv, env);
    const ending = await runJob(job, env, writer);
    await writer.end("final", { ...ending, usage: writer.usage });
    return 0;
  } catch (error) {
    const fields = error instanceof JobFailure ? error.fields : {};
    const error_type = fields.error_type ?? (fields.setup_reason ? "SetupError" : "ExecutionError");
    const message = messageOf(error);
    await writer.end("error", { error_type, message, ...fields, limits: job?.limits });
    return 1;
  }
}
