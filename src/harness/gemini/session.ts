import * as z from "zod/mini";
import { AcpSession, type AcpSetup } from "../acp/session.ts";
import type { HarnessRecord, Step } from "../adapter.ts";
import { EXIT_METHOD } from "./preload.ts";

const NOISE =
  /^(Skipping project (agents|hooks) due to untrusted|Ripgrep is not available|\[STARTUP\] |$)/;

const REFUSED = /^(Path not in workspace|Tool execution.* denied by policy)/;
const REMEDY =
  "No mode changes that. A command can reach other files, under --permission-mode bypassPermissions.";

const exited = z.object({ params: z.object({ code: z.number() }) });

export class GeminiSession extends AcpSession {
  /** The main agent's calls run one at a time, so the latest exit is that of its open command. */
  #exitCode = 0;

  constructor(setup: Omit<AcpSetup, "nameTool">) {
    super({
      ...setup,
      noise: NOISE,
      explainRefusal: (output) => (REFUSED.test(output) ? REMEDY : undefined),
      nameTool: ({ toolCallId }) => toolCallId.replace(/__.*/s, ""),
      findExitCode: ({ kind, _meta }) => (kind === "execute" && !_meta?.prose ? this.#exitCode : 0),
    });
  }

  override read(record: HarnessRecord): Step[] {
    if (record.method === EXIT_METHOD)
      this.#exitCode = exited.safeParse(record).data?.params.code ?? 0;
    const steps = super.read(record);
    if (steps.some(({ kind }) => kind === "tool.started")) this.#exitCode = 0;
    return steps;
  }
}
