// Follows one run's events, keeps the position from which a later command can resume, and says
// what the end of the stream means.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { RunnerError } from "../contract/errors.ts";
import { type Client, ConnectionLost } from "./client.ts";
import {
  isRefusal,
  LIMITS,
  protocolError,
  type Refusal,
  type ServiceRequest,
  tooLargeError,
} from "./protocol.ts";
import { type FinishedRun, type ProgressEvent, type RunRecord, readEvent } from "./records.ts";

/** How long past the deadline we listen for the id of a run that may already be paid for. */
const ID_GRACE_MS = 30_000;
const DUPLICATE_MESSAGE = "This session already has a run.";
/** Room for the field name of a line that is still arriving. */
const FRAMING_CHARACTERS = "data: \r".length;

/** The messages of a server-sent event stream. An unfinished last one is dropped. */
export async function* readMessages(
  chunks: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<EventSourceMessage> {
  const ready: EventSourceMessage[] = [];
  let overflowed = false;
  const parser = createParser({
    maxBufferSize: maxBytes + FRAMING_CHARACTERS,
    onEvent: (message) => ready.push(message),
    onError: ({ type }) => {
      overflowed ||= type === "max-buffer-size-exceeded";
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of chunks) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const message of ready.splice(0)) {
      if (Buffer.byteLength(message.data) > maxBytes) throw tooLargeError("An event", maxBytes);
      yield message;
    }
    if (overflowed) throw tooLargeError("An event", maxBytes);
  }
}

interface Following {
  session: string;
  /** Absent until a submission is answered. */
  runId?: string;
  /** Events up to this sequence were seen before. */
  after?: number;
  waitMs: number;
  /** Leave once the run has shown that it started. */
  detach?: boolean;
  /** If it returns a promise, the next event waits for that. */
  onEvent(event: ProgressEvent, runId: string | undefined): Promise<void> | undefined;
  onRunId?(runId: string): void;
}

/** How far a run was followed. */
export interface Position {
  runId: string | null;
  session: string | null;
  afterSequence: number;
  source?: "record";
}

export type RunOutcome =
  | { detached: false; run: FinishedRun | RunRecord }
  | { detached: true; run: { run_id: string; status: string }; reused?: true };

export class Follower {
  runId: string | undefined;
  /** How many streams were asked for. */
  requests = 0;
  #status = "unknown";
  /** Whether any event has come. */
  #heard = false;
  /** The message of the last `error` event. */
  #error: string | undefined;
  #seen: number;
  #overdue = false;
  readonly #deadline = new AbortController();

  constructor(
    private readonly client: Client,
    private readonly following: Following,
  ) {
    this.runId = following.runId;
    this.#seen = following.after || -1;
    setTimeout(() => this.#passDeadline(), following.waitMs).unref();
  }

  get position(): Position {
    const { session } = this.following;
    return { runId: this.runId ?? null, session, afterSequence: Math.max(this.#seen, 0) };
  }

  async watch(runId: string): Promise<RunOutcome> {
    const { after = 0, session } = this.following;
    const [path, resource] = [["run", runId, "events"], { kind: "run", id: runId }];
    // If the run's last event came before `after`, only a replay from 0 shows how it ended.
    for (const from of new Set([after, 0])) {
      const outcome = await this.#follow({ path, query: { after: from, session }, resource });
      if (outcome) return outcome;
    }
    throw protocolError("The service closed the stream without saying how the run ended.");
  }

  /**
   * The session is the idempotency key: however often the request is sent, one run starts.
   * `resumed` says that the user named it, so that an earlier command may have sent it.
   */
  async submit(request: ServiceRequest, resumed: boolean): Promise<RunOutcome> {
    try {
      let outcome = await this.#follow(request);
      if (this.#mayResend) outcome = await this.#follow(request);
      if (outcome) return outcome;
      throw this.#cutOffError("The service closed the stream before the run ended.");
    } catch (error) {
      if (isRefusal(error, 409)) return this.#judgeConflict(error, resumed);
      throw error;
    }
  }

  /** The outcome of a submission whose session already has this run. */
  reuse(runId: string): RunOutcome {
    this.#learn(runId);
    return { ...this.#detach(runId), reused: true };
  }

  #judgeConflict(conflict: Refusal, resumed: boolean): RunOutcome {
    const resent = this.requests > 1;
    const { run_id: runId, code, error } = conflict.body;
    if (runId && !resent) return this.reuse(runId);
    if (runId) {
      this.#learn(runId);
      if (this.following.detach) return this.#detach(runId);
      const reason = "The run started, but the connection that carried its events was lost.";
      throw this.#cutOffError(reason);
    }
    const duplicate = code === undefined && error?.startsWith(DUPLICATE_MESSAGE);
    if (resent || (resumed && duplicate))
      throw this.#cutOffError(conflict.message, conflict.status);
    throw conflict;
  }

  /** Whether nothing shows that a submission arrived, and it has been sent only once. */
  get #mayResend(): boolean {
    return this.requests === 1 && !this.runId && !this.#heard;
  }

  /** Journals the run's id, the first time that it is named. */
  #learn(runId: string | undefined): void {
    if (this.runId || !runId) return;
    this.runId = runId;
    this.#save();
    this.following.onRunId?.(runId);
    if (this.#overdue) this.#deadline.abort();
  }

  /** Undefined if the service closes the stream with no result, or if the request may be resent. */
  async #follow(request: ServiceRequest): Promise<RunOutcome | undefined> {
    const { client } = this;
    const stop = AbortSignal.any([client.interrupt, this.#deadline.signal]);
    this.requests++;
    try {
      using reply = await client.open({ ...request, kind: "stream" }, stop);
      this.#learn(reply.runId);
      for await (const message of readMessages(reply.body, LIMITS.stream.maxBytes)) {
        const outcome = await this.#take(message);
        if (outcome) return outcome;
      }
      if (this.#error === undefined) return undefined;
      throw new RunnerError("HOSTED_RUN_FAILED", { reason: this.#error });
    } catch (error) {
      if (error instanceof ConnectionLost) {
        if (this.#mayResend) return undefined;
        throw this.#cutOffError(error.message);
      }
      if (!(error instanceof RunnerError && error.problem.code === "CANCELLED")) throw error;
      if (!this.#deadline.signal.aborted) throw this.#cutOffError(error.message);
      if (this.runId) throw new RunnerError("SERVICE_WATCH_DEADLINE");
      throw this.#cutOffError("The service never named the run.");
    } finally {
      // Only an event proves that the run belongs to this session, so journal nothing without one.
      if (this.#heard) this.#save();
    }
  }

  /** The outcome of leaving a run that goes on. */
  #detach(runId: string): Extract<RunOutcome, { detached: true }> {
    return { detached: true, run: { run_id: runId, status: this.#status } };
  }

  /** The error for a stream that ended early. Without the run's id, nobody knows if there is a run. */
  #cutOffError(reason: string, serviceStatus?: number): RunnerError {
    const code = this.runId ? "HOSTED_RUN_DETACHED" : "RUN_SUBMISSION_AMBIGUOUS";
    return new RunnerError(code, { reason, serviceStatus });
  }

  async #take(message: EventSourceMessage): Promise<RunOutcome | undefined> {
    const event = readEvent(message, this.client.env);
    this.#heard = true;
    this.#learn(event.runId);
    const isNew = event.sequence > this.#seen;
    if (isNew) this.#seen = event.sequence;
    if (event.type === "run_complete") {
      if (event.data.run_id === this.runId) return { detached: false, run: event.data };
      throw protocolError(`The stream of ${this.runId} ended with another run's result.`);
    }
    if (event.type === "error") this.#error = event.data.message;
    if (event.type === "status") this.#status = event.data.status;
    if (isNew) await this.following.onEvent(event, this.runId);
    const mayLeave = this.following.detach && this.#error === undefined;
    return mayLeave && this.runId ? this.#detach(this.runId) : undefined;
  }

  #passDeadline(): void {
    this.#overdue = true;
    if (this.runId) this.#deadline.abort();
    else setTimeout(() => this.#deadline.abort(), ID_GRACE_MS).unref();
  }

  #save(): void {
    const { runId, afterSequence } = this.position;
    if (runId) this.client.journal.advance(this.following.session, runId, afterSequence);
  }
}
