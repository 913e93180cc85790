// One run of prose on the live model, in a scratch machine, with the server's own count of it.
import { writeFileSync } from "node:fs";
import type { Problem, RunResult } from "../../src/contract/result.ts";
import { Scratch } from "../support/scratch.ts";
import type { Target } from "./target.ts";

/** Room for five requests of the harness with the longest prompt. */
const MAX_TOKENS_A_JOB = 120_000;
const METRICS_LIMIT_MS = 10_000;

/** Every job asks for this, and its script says what then happens. So the disk shows whether it ran. */
export const COMMAND = "sh job.sh";
const TASK = ["do", `Run: ${COMMAND}`];

export interface Counts {
  uncachedInputTokens: number;
  outputTokens: number;
}

/** The totals of llama.cpp, if it was started with --metrics. They leave out cached input. */
async function readServerCounts({ providerUrl }: Target): Promise<Counts | undefined> {
  if (!providerUrl) return undefined;
  const signal = AbortSignal.timeout(METRICS_LIMIT_MS);
  const page = await fetch(new URL("/metrics", providerUrl), { signal, redirect: "error" })
    .then((response) => response.text())
    .catch(() => "");
  const [input, output] = ["prompt_tokens", "tokens_predicted"].map(
    (name) => new RegExp(`^llamacpp:${name}_total (\\S+)`, "m").exec(page)?.[1],
  );
  return input && output && { uncachedInputTokens: Number(input), outputTokens: Number(output) };
}

export class Trial extends Scratch {
  /** The payloads of the run's events. */
  events = [];
  result: RunResult;
  /** What the server counted during the run, if it tells. */
  served: Counts | undefined;

  constructor(readonly target: Target) {
    super();
    const tool = target.harness.rehearsal.shellTool.name;
    writeFileSync(this.kernel, `Use the ${tool} tool to do what the last item of argv says.\n`);
    Object.assign(this.env, target.env, {
      PROSE_KERNEL: this.kernel,
      PROSE_MAX_TOKENS: `${MAX_TOKENS_A_JOB}`,
    });
  }

  /** Why no job could start, in the words of prose. */
  async findObstacle(): Promise<string | undefined> {
    const { exitCode, stdout, stderr } = await this.prose(["--dry-run", ...TASK]);
    return exitCode === 0 ? undefined : (stderr || stdout).trim();
  }

  async run(script: string, ...options: string[]): Promise<void> {
    this.write("job.sh", `${script}\n`);
    const before = await readServerCounts(this.target);
    const { lines } = await this.prose(["--output=jsonl", ...options, ...TASK]);
    const after = await readServerCounts(this.target);
    this.events = lines.map(({ payload }) => payload);
    this.result = this.events.at(-1)?.result;
    if (!this.result) throw new Error(`prose gave no result: ${JSON.stringify(lines.at(-1))}`);
    if (!before || !after) return;
    this.served = {
      uncachedInputTokens: after.uncachedInputTokens - before.uncachedInputTokens,
      outputTokens: after.outputTokens - before.outputTokens,
    };
  }

  get error(): Problem | undefined {
    return this.result.error;
  }

  find(kind: string) {
    return this.events.filter((event) => event.kind === kind);
  }

  holds(path: string, text: string): boolean {
    return this.exists(path) && this.read(path) === text;
  }
}
