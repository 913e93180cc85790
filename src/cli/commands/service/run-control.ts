// `cli run watch`, `input` and `cancel`: the commands for a hosted run that is under way, and how
// a run is printed while it is followed.
import * as z from "zod/mini";
import {
  type ErrorDetails,
  invocationError,
  problem,
  toProblem,
} from "../../../contract/errors.ts";
import type { Problem } from "../../../contract/result.ts";
import { integer, type Kind, matching, toMilliseconds } from "../../../contract/setting-kinds.ts";
import { stdout } from "../../../output/sink.ts";
import { escapeControls } from "../../../output/text.ts";
import { canonicalJson } from "../../../platform/digest.ts";
import { proseCommand } from "../../../platform/shell-words.ts";
import { readBalance } from "../../../service/catalog.ts";
import { type Client, ifAnswered } from "../../../service/client.ts";
import { Follower, type Position, type RunOutcome } from "../../../service/follower.ts";
import { isRefusal, notFoundError, type ServiceRequest, UUID } from "../../../service/protocol.ts";
import {
  type FinishedRun,
  findRecord,
  hasEnded,
  listRuns,
  type ProgressEvent,
  type RunRecord,
  readRecord,
} from "../../../service/records.ts";
import { type Call, option, positional } from "../../command.ts";
import {
  amend,
  confirmationArgs,
  leavesDoubt,
  type Report,
  type ServiceCall,
  type ServiceCommand,
} from "./service-command.ts";

const DEFAULT_WAIT = "30m";
const LONGEST_WAIT_MS = toMilliseconds("6h");
const WHOLE_RUN_ID = /^run_[0-9a-f]{64}$/;
const LONGEST_INSTRUCTION = 4000;
const ALREADY_ENDED = "This run has already ended.";

export const uuid = matching("UUID", "a UUID in lower case", UUID);
export const waitArg = option("DUR", `Stop following after this long (default: ${DEFAULT_WAIT})`);
export const idOrLatestArg = positional("The run's id, or `latest`");
const idArg = positional("The run's id");
const sessionArg = option("UUID", "The run's session, if another machine submitted it");

const wait: Kind<string> = {
  hint: "DUR",
  expected: "a whole number with a unit (s, m or h), from 1s to 6h",
  schema: () =>
    z.string().check(
      z.regex(/\d[smh]$/),
      z.refine((value) => toMilliseconds(value) <= LONGEST_WAIT_MS),
    ),
};

export function readWaitMs(call: Call): number {
  return toMilliseconds(call.read("wait", wait) ?? DEFAULT_WAIT);
}

function readRunId({ call, client }: ServiceCall): string {
  const id = call.required("run");
  // An id in the journal is accepted whatever its shape, so that its run can be resumed.
  if (WHOLE_RUN_ID.test(id) || client.journal.byRun(id)) return id;
  throw invocationError(
    "RUN must be a whole run id: run_ and 64 lowercase hex digits.",
    "Copy it from the output of `prose cli run submit` or `prose cli run list`.",
    { source: "RUN" },
  );
}

export async function readRunIdOrLatest(service: ServiceCall): Promise<string> {
  if (service.call.required("run") !== "latest") return readRunId(service);
  const [latest] = (await listRuns(service.client, 1)).runs;
  if (latest) return latest.run_id;
  throw notFoundError("run", "latest", {
    reason: "No run of this account has ended yet.",
    action: "Name a run by its id, or start one with `prose cli run submit`.",
  });
}

export function formatPrice(cents: number | undefined): string {
  return cents === undefined ? "" : `$${(cents / 100).toFixed(2)}`;
}

function describeEvent({ type, data }: ProgressEvent): (string | undefined)[] {
  if (type === "status") return [data.status, data.message];
  if (type === "agent_activity")
    return [data.tool ?? data.kind, data.message ?? data.target, data.outcome];
  if (type === "browser_live_view_changed") return ["browser view", data.status];
  if (type === "history_truncated") return ["earlier events are no longer kept", data.message];
  return type === "error" ? ["error", data.message] : [];
}

/** Prints a run's events as they come, then how it ended and what to do next. */
export class RunView {
  /** The end of the text on stdout so far. */
  #lastText = "";

  constructor(private readonly report: Report) {}

  show(event: ProgressEvent, runId: string | undefined): Promise<void> | undefined {
    const { report } = this;
    if (report.mode === "jsonl") report.event({ ...event, runId: runId ?? null });
    if (report.mode === "human") {
      const words = describeEvent(event).filter(Boolean);
      if (event.type === "text_chunk") this.#write(event.data.text);
      else if (words.length > 0) report.note(words.join(": "));
    }
    return stdout.backlog();
  }

  /** Of the runs that have ended, only a completed one is a success. */
  end(outcome: RunOutcome, position: Position): number {
    const { run_id } = outcome.run;
    if (outcome.detached) {
      this.#endLine();
      const next = this.#listNextSteps(run_id, position);
      const lines = [
        `${run_id} ${outcome.reused ? "was already submitted in this session" : "is submitted"}.`,
        `Follow it: ${proseCommand(next.resumeArgv)}`,
        `Cancel it: ${proseCommand(next.cancelArgv)}`,
      ];
      return this.report.succeed({ ...position, run_id, ...outcome, ...next }, lines, run_id);
    }
    const { run } = outcome;
    if (run.cancelled || run.status !== "completed") {
      const code = run.cancelled ? "HOSTED_RUN_CANCELLED" : "HOSTED_RUN_FAILED";
      const reason = run.error || `The run ended with the status ${run.status}.`;
      return this.fail(problem(code, { reason, run, files: run.files }), position);
    }
    if (this.report.mode === "human") this.#describeEnd(run);
    return this.report.succeed({ ...position, run_id, ...outcome }, [], run_id);
  }

  /** For a run that can no longer be followed. */
  endWithRecord(run: RunRecord): number {
    const position = { runId: run.run_id, session: null, afterSequence: 0 };
    return this.end({ detached: false, run }, { ...position, source: "record" });
  }

  fail(failure: Problem, position: Position): number {
    this.#endLine();
    const details = { ...position, ...this.#advise(failure, position) };
    return this.report.fail(amend(failure, details), position.runId);
  }

  #advise(failure: Problem, position: Position): ErrorDetails {
    const { runId } = position;
    if (runId && failure.code === "HOSTED_RUN_FAILED") {
      const suggestedArgv = this.report.offer("cli", "run", "show", runId);
      return { suggestedArgv, action: `Look at it with: ${proseCommand(suggestedArgv)}` };
    }
    if (!runId || !(failure.exitCode === 21 || leavesDoubt(failure))) return {};
    const next = this.#listNextSteps(runId, position);
    return { resumable: true, ...next, action: `Resume with: ${proseCommand(next.resumeArgv)}` };
  }

  #listNextSteps(runId: string, position: Position): Record<"resumeArgv" | "cancelArgv", string[]> {
    const [after, session] = [`${position.afterSequence}`, `${position.session}`];
    const run = (...words: string[]): string[] => this.report.offer("cli", "run", ...words);
    return {
      resumeArgv: run("watch", runId, "--after", after, "--session", session),
      cancelArgv: run("cancel", runId, "--session", session, "--yes"),
    };
  }

  #describeEnd(run: FinishedRun | RunRecord): void {
    if (this.#lastText === "" && "response" in run) this.#write(run.response ?? "");
    this.#endLine();
    const cost = run.price_cents === undefined ? "" : ` for ${formatPrice(run.price_cents)}`;
    this.report.note(
      `${run.run_id} completed${cost}.`,
      ...("output" in run && run.output ? [`Commit: ${run.output.url}`] : []),
      ...(run.files.length > 0 ? [`Fetch its files: prose cli run download ${run.run_id}`] : []),
    );
  }

  #write(text: string): void {
    this.report.label();
    stdout.write(escapeControls(text));
    this.#lastText = text || this.#lastText;
  }

  #endLine(): void {
    if (this.#lastText !== "" && !this.#lastText.endsWith("\n")) this.#write("\n");
  }
}

type Located = { session: string; record?: undefined } | { session?: undefined; record: RunRecord };

/** The session that reaches a live run; failing that, the record of a run that has ended. */
async function locateRun(
  client: Client,
  runId: string,
  given: string | undefined,
  lookUp = findRecord,
): Promise<Located> {
  const session = given ?? client.journal.byRun(runId)?.session;
  if (session) return { session };
  const record = await lookUp(client, runId);
  if (record && hasEnded(record)) return { record };
  throw invocationError(
    `${runId} is not known to have ended, and this machine's journal lacks its session.`,
    "Add --session with the session that `run submit` printed.",
    { runId },
  );
}

export const watch: ServiceCommand = {
  description: "Follow a run to its end",
  args: {
    run: idOrLatestArg,
    after: option("N", "Skip the events up to this sequence number"),
    session: sessionArg,
    wait: waitArg,
  },
  async run(service) {
    const { call, client, report } = service;
    const after = call.read("after", integer(0, Number.MAX_SAFE_INTEGER));
    const [given, waitMs] = [call.read("session", uuid), readWaitMs(call)];
    const runId = await readRunIdOrLatest(service);
    const { session, record } = await locateRun(client, runId, given, readRecord);
    const view = new RunView(report);
    if (record) return view.endWithRecord(record);

    const onEvent = view.show.bind(view);
    const follower = new Follower(client, { runId, session, after, waitMs, onEvent });
    try {
      return view.end(await follower.watch(runId), follower.position);
    } catch (error) {
      // The service may no longer have the run's events, or have them for another session.
      const kept = isRefusal(error, 404) && (await ifAnswered(findRecord(client, runId)));
      if (kept && hasEnded(kept)) return view.endWithRecord(kept);
      return view.fail(toProblem(error), follower.position);
    }
  },
};

function buildControlRequest(runId: string, session: string, verb: string): ServiceRequest {
  const resource = { kind: "run", id: runId };
  return { method: "POST", path: ["run", runId, verb], query: { session }, resource };
}

export const input: ServiceCommand = {
  description: "Send an instruction to a run that is under way",
  args: {
    run: idArg,
    text: positional("The instruction"),
    id: option("UUID", "Name the instruction, so that repeating it delivers it once"),
    session: sessionArg,
    ...confirmationArgs,
  },
  async run(service) {
    const { call, client, report } = service;
    const [runId, text] = [readRunId(service), call.required("text")];
    if (text.trim() === "" || text.length > LONGEST_INSTRUCTION) {
      const reason = `TEXT must have 1 to ${LONGEST_INSTRUCTION} characters, and not be blank.`;
      throw call.reject(reason);
    }
    const id = call.read("id", uuid) ?? crypto.randomUUID();
    const { session, record } = await locateRun(client, runId, call.read("session", uuid));
    if (record) {
      const reason = `The run has ended (${record.status}), and takes no more instructions.`;
      return report.fail(problem("SERVICE_WRITE_CONFLICT", { reason, runId }));
    }
    const body = canonicalJson({ id, text });
    const request = { ...buildControlRequest(runId, session, "input"), body };
    const description = `This sends an instruction to ${runId}.`;
    if (!service.isConfirmed) return service.withhold(request, { description, effect: "write" });
    try {
      const queuedSchema = z.object({ id: z.literal(id), status: z.literal("queued") });
      const queued = await client.json(request, queuedSchema);
      return report.succeed({ ...queued, runId }, [`The instruction is queued as ${id}.`]);
    } catch (error) {
      const failure = toProblem(error);
      if (!leavesDoubt(failure)) return report.fail(amend(failure, { runId }));
      const resumeArgv = report.offer(...service.addOptions({ id }));
      const action = `Run this, which delivers it only once: ${proseCommand(resumeArgv)}`;
      return report.fail(amend(failure, { runId, id, resumeArgv, action }));
    }
  },
};

export const cancel: ServiceCommand = {
  description: "Stop a run",
  args: { run: idArg, session: sessionArg, ...confirmationArgs },
  async run(service) {
    const { call, client, report } = service;
    const runId = readRunId(service);
    const reportEnd = (runStatus: string | null = null): number => {
      const lines = [`${runId} has already ended (${runStatus ?? "no record yet"}).`];
      return report.succeed({ runId, status: "already_ended", runStatus }, lines);
    };
    const { session, record } = await locateRun(client, runId, call.read("session", uuid));
    if (record) return reportEnd(record.status);
    const request = buildControlRequest(runId, session, "cancel");
    const description = `This stops ${runId}.`;
    if (!service.isConfirmed) return service.withhold(request, { description, effect: "write" });
    try {
      await client.json(request, z.object({ status: z.literal("cancelling") }));
    } catch (error) {
      if (!isRefusal(error, 409) || error.body.error !== ALREADY_ENDED) throw error;
      return reportEnd((await findRecord(client, runId))?.status);
    }
    // The run is being stopped; a balance that cannot be read must not suggest otherwise.
    const balance = await readBalance(client).catch(() => null);
    return report.succeed({ runId, status: "cancelling", balance }, [
      `${runId} is being cancelled.`,
      ...(balance ? [`Available now: $${balance.available_dollars}`] : []),
    ]);
  },
};
