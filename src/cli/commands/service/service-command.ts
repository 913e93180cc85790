// What the hosted service's commands share: a client, their way to print, and the rule that nothing
// prompts. A request that spends or changes anything needs --yes.
import type { ErrorCode } from "../../../contract/error-table.ts";
import { type ErrorDetails, RunnerError } from "../../../contract/errors.ts";
import { type Problem, problemSchema } from "../../../contract/result.ts";
import type * as Line from "../../../contract/service-envelopes.ts";
import type { OutputMode } from "../../../contract/settings.ts";
import { printJson, printLines, printProblem } from "../../../output/print.ts";
import { stderr } from "../../../output/sink.ts";
import { escapeControls } from "../../../output/text.ts";
import { sha256 } from "../../../platform/digest.ts";
import { proseCommand } from "../../../platform/shell-words.ts";
import type { Quote } from "../../../service/catalog.ts";
import { Client } from "../../../service/client.ts";
import { labelCustomEndpoint, redactKeys } from "../../../service/endpoint.ts";
import type { ServiceRequest } from "../../../service/protocol.ts";
import type { Call, Command } from "../../command.ts";
import type { Context } from "../../context.ts";

export function amend(
  problem: Problem,
  { action = problem.action, ...more }: ErrorDetails,
): Problem {
  return { ...problem, action, details: { ...problem.details, ...more } };
}

/** Whether the service may have acted on the request in spite of this failure. */
export function leavesDoubt({ code, boundary }: Problem): boolean {
  return code === "SERVICE_UNAVAILABLE" || code === "CANCELLED" || boundary === "protocol";
}

/** The command that lists the right values, by an error's `source` or `serviceCode`. */
function suggestListing({ source, serviceCode }: ErrorDetails): string[] | undefined {
  const about = String(source ?? serviceCode);
  if (/^(--model$|model_)/.test(about)) return ["model", "list"];
  if (/^(--environment|--runtime|invalid_environment)$/.test(about)) return ["service", "status"];
  return /^(RUN|invalid_cursor)$/.test(about) ? ["run", "list"] : undefined;
}

/** The words after `cli` that a script should try after `path` has failed. None spends or changes a run. */
function suggestCommand(
  { code, details = {} }: Problem,
  path: readonly string[],
): string[] | undefined {
  const { runId, resource, credentialSource } = details;
  const showRun = typeof runId === "string" ? ["run", "show", runId] : undefined;
  const byMissingKind: Record<string, string[] | undefined> = {
    file: showRun,
    run: ["run", "list"],
  };
  const byCode: Record<string, string[] | undefined> = {
    INVOCATION_INVALID: suggestListing(details) ?? [...path, "--help"],
    // A login is refused while the variable is set.
    SERVICE_AUTH_REQUIRED: ["auth", credentialSource === "environment" ? "status" : "login"],
    DEVICE_AUTH_FAILED: ["auth", "login"],
    DEVICE_AUTH_EXPIRED: ["auth", "login"],
    SERVICE_BALANCE_INSUFFICIENT: ["wallet", "balance"],
    SERVICE_PREMIUM_MODEL_LOCKED: ["model", "list"],
    SERVICE_REQUEST_REJECTED: suggestListing(details),
    SERVICE_RESOURCE_NOT_FOUND: byMissingKind[Object(resource).kind],
    SERVICE_UNAVAILABLE: ["service", "status"],
    SERVICE_WRITE_CONFLICT: showRun,
    HOSTED_RUN_CANCELLED: showRun,
  } satisfies Partial<Record<ErrorCode, unknown>>;
  return byCode[code];
}

/** The service's own name for what an operation does, where it is not ours. */
const INTERACTIONS: Readonly<Record<string, string | null>> = {
  cli: null,
  "auth.login": "auth.device_flow",
  "auth.status": "cli.auth_status",
  "auth.logout": null,
  "service.status": "health.read",
  "model.list": "models.list",
  "run.watch": "run.observe",
  "run.input": "run.steer",
  "run.list": "runs.list",
  "run.show": "run.read",
  "run.download": "run.read",
};

const STREAMS = ["run.submit", "run.watch"];
const LAST_EVENTS: Record<number, string> = { 0: "service.completed", 21: "service.detached" };

/** What a command prints: the envelopes in the machine modes, and otherwise text. */
export class Report {
  readonly mode: OutputMode;
  readonly heading: Pick<Line.ServiceOperation, "environment" | "operation" | "interaction">;
  readonly #customLabel: string | undefined;
  #labelled = false;

  constructor(
    context: Context,
    private readonly path: readonly string[],
  ) {
    this.mode = context.mode;
    this.#customLabel = labelCustomEndpoint(context.env);
    const environment = this.#customLabel ? "custom" : "production";
    const operation = path.length > 1 ? path.join(".").replace("run.status", "run.show") : "cli";
    const { [operation]: interaction = operation } = INTERACTIONS;
    this.heading = { environment, operation, interaction };
  }

  /** An argv to offer as a next step, without `prose`. It spells out the mode, which a variable may have chosen. */
  offer(...words: string[]): string[] {
    return this.mode === "human" || words[0] === "--output"
      ? words
      : ["--output", this.mode, ...words];
  }

  /** Writes lines for a person to stderr, in every mode. */
  note(...lines: string[]): void {
    this.label();
    for (const line of lines) stderr.write(`${escapeControls(redactKeys(line))}\n`);
  }

  /** Says once, ahead of any other text, that this is not the production service. */
  label(): void {
    if (this.#labelled || this.mode !== "human") return;
    this.#labelled = true;
    if (this.#customLabel) stderr.write(`${this.#customLabel}\n`);
  }

  event(line: Omit<Line.ServiceEvent, "schema" | "environment">): void {
    const { environment } = this.heading;
    printJson({ schema: "openprose.service-event/1", environment, ...line });
  }

  succeed(result: object, lines: readonly string[], runId: string | null = null): 0 {
    this.label();
    if (this.mode !== "human") this.#conclude(result, null, runId);
    else if (lines.length > 0) printLines(lines);
    return 0;
  }

  /** In JSONL, one line for each member of `result[collection]`, then one for the rest. */
  list<Name extends string>(
    collection: Name,
    result: Record<Name, readonly unknown[]> & { nextBefore?: string | null },
    lines: readonly string[],
  ): 0 {
    if (this.mode !== "jsonl") return this.succeed(result, lines);
    const { environment, operation } = this.heading;
    const records = result[collection];
    for (const [index, record] of records.entries()) {
      const schema = "openprose.service-record/1";
      const line: Line.ServiceRecord = {
        schema,
        environment,
        operation,
        collection,
        index,
        record,
      };
      printJson(line);
    }
    printJson({
      schema: "openprose.service-page/1",
      ...this.heading,
      collection,
      count: records.length,
      nextBefore: result.nextBefore ?? null,
      meta: { ...result, [collection]: undefined, nextBefore: undefined },
      exitCode: 0,
    } satisfies Line.ServicePage);
    return 0;
  }

  fail(failure: Problem, runId: string | null = null): number {
    const words = !failure.details?.suggestedArgv && suggestCommand(failure, this.path);
    const advised = words
      ? amend(failure, { suggestedArgv: this.offer("cli", ...words) })
      : failure;
    const problem = problemSchema.parse(JSON.parse(redactKeys(JSON.stringify(advised))));
    if (this.mode === "human") printProblem(problem, this.#customLabel ?? "OpenProse");
    else this.#conclude(null, problem, runId);
    return problem.exitCode;
  }

  #conclude(result: object | null, problem: Problem | null, runId: string | null): void {
    const data: Line.ServiceOperation = {
      schema: "openprose.service-operation/1",
      ...this.heading,
      result: result && { ...result },
      problem,
    };
    if (this.mode === "jsonl" && STREAMS.includes(data.operation)) {
      const exitCode = problem?.exitCode ?? 0;
      const type = LAST_EVENTS[exitCode] ?? "service.failed";
      this.event({ runId, sequence: null, at: null, type, data, exitCode });
    } else {
      printJson(data);
    }
  }
}

export const confirmationArgs = {
  yes: { type: "boolean", description: "Send the request" },
  preview: { type: "boolean", description: "Show the request without sending it, even with --yes" },
} as const;

interface Plan {
  description: string;
  effect: "money" | "write";
  summary?: object;
  quote?: Pick<Quote, "hold">;
}

export class ServiceCall {
  readonly client: Client;
  readonly report: Report;

  constructor(readonly call: Call) {
    this.client = new Client(call.context.env, call.context.interrupts.stop);
    this.report = new Report(call.context, call.path);
  }

  get isConfirmed(): boolean {
    return this.call.has("yes") && !this.call.has("preview");
  }

  /** The argv as it was typed, with those of these options that it lacks. `true` is a switch. */
  addOptions(options: Record<string, string | true>): string[] {
    const { argv } = this.call.context;
    const added = Object.entries(options)
      .filter(([name]) => !this.call.has(name))
      .flatMap(([name, value]) => (value === true ? [`--${name}`] : [`--${name}`, value]));
    return argv.toSpliced(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...added);
  }

  /** Ends a command that is not confirmed: with its preview, or with the error that asks for --yes. */
  withhold({ method, body }: ServiceRequest, plan: Plan): number {
    const { call, report } = this;
    const bodySha256 = body ? sha256(body) : null;
    const bodyBytes = body ? Buffer.byteLength(body) : null;
    const { operation } = report.heading;
    const plannedRequest = { operation, method, bodySha256, bodyBytes, ...plan };
    const hold = plan.quote ? ` It holds $${plan.quote.hold.hold_usd} of the wallet.` : "";
    const reason = plan.description + hold;
    if (call.has("preview")) {
      const summary = Object.entries(plan.summary ?? {}).flatMap(([name, value]) =>
        value === undefined ? [] : `${name}: ${value}`,
      );
      const sent = body ? `body: ${bodyBytes} bytes, SHA-256 ${bodySha256}` : [];
      const lines = [reason, ...summary].concat(
        sent,
        "This is a preview: the request was not sent.",
      );
      return report.succeed({ preview: true, plannedRequest }, lines);
    }
    const confirmArgv = this.addOptions({ yes: true });
    throw new RunnerError("CONFIRMATION_REQUIRED", {
      reason,
      plannedRequest,
      confirmArgv,
      previewArgv: this.addOptions({ preview: true }),
      action: `To go ahead, run: ${proseCommand(confirmArgv)}`,
    });
  }
}

export interface ServiceCommand extends Pick<Command, "args" | "examples"> {
  description: string;
  /** Returns the exit code. */
  run(service: ServiceCall): Promise<number>;
}

/** Commands whose every failure, a mistyped option too, comes in the service's envelope. */
export function serviceGroup(summary: string, commands: Record<string, ServiceCommand>): Command {
  const fail: Command["fail"] = (problem, path, context) => new Report(context, path).fail(problem);
  const subCommands: Record<string, () => Promise<Command>> = {};
  for (const [name, { description, run, ...help }] of Object.entries(commands)) {
    const start = (call: Call): Promise<number> => run(new ServiceCall(call));
    subCommands[name] = async () => ({ meta: { description }, ...help, run: start, fail });
  }
  return { meta: { description: summary }, subCommands, fail };
}
