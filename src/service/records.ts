// What the service says of a run, reduced to the data that we publish: its events while it lasts,
// and its record once it has ended.
import type { EventSourceMessage } from "eventsource-parser";
import * as z from "zod/mini";
import type { Environment } from "../contract/runner.ts";
import { orAbsent } from "../platform/lenient-fields.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Client } from "./client.ts";
import {
  conform,
  ENVIRONMENT_ID,
  isRefusal,
  line,
  optionalLine,
  protocolError,
  RUN_ID,
  shaped,
  text,
} from "./protocol.ts";

const MOST_DETAILS = 3;
const LONGEST_NAME = 64;
const STOPPED_BY_USER = "Stopped by the user.";
const WITHHELD_ERROR = "The run ended with an error; PROSE_DEBUG=1 shows the service's own words.";
const OVER_BUDGET = /exceeds remaining admitted budget/i;
const BUDGET_USED_UP = "The run used up its budget before it finished.";

function toBillingStatus(wire: string): "settled" | "settling" | "unknown" {
  if (wire === "settled") return wire;
  return ["settling", "parked", "pending"].includes(wire) ? "settling" : "unknown";
}

/** A run's record and its last event both have these, and `outcomeFields`. */
const summaryFields = {
  run_id: shaped(RUN_ID),
  status: line,
  environment: orAbsent(
    z.pipe(
      z.object({ id: shaped(ENVIRONMENT_ID) }),
      z.transform(({ id }) => id),
    ),
  ),
  price_cents: orAbsent(z.int()),
  environment_price_cents: orAbsent(z.int()),
  billing_status: orAbsent(z.pipe(z.string(), z.transform(toBillingStatus))),
  error: orAbsent(text),
};

/** A run's file paths, left exactly as sent, since a download checks and requests them. */
const filePaths = z.pipe(
  z.nullish(z.union([z.array(z.string()), z.record(z.string(), z.unknown())])),
  z.transform((files): string[] => (Array.isArray(files) ? files : Object.keys(files ?? {}))),
);

const falseIfAbsent = z.prefault(z.catch(z.boolean(), false), false);

const outcomeFields = {
  files: z.prefault(filePaths, []),
  usage: orAbsent(z.object({ input_tokens: z.int(), output_tokens: z.int() })),
};

/** The service's error text can hold its internals, so it is shown only on request. */
function maskError(error: string | undefined, env: Environment): string | undefined {
  if (!error || error === STOPPED_BY_USER || env.PROSE_DEBUG === "1") return error;
  return OVER_BUDGET.test(error) ? BUDGET_USED_UP : WITHHELD_ERROR;
}

const CANCELLED = ["cancelled", "canceled"];
const ENDED = ["completed", "error", "failed", "timeout", ...CANCELLED];

const repositorySchema = z.object({
  provider: line,
  owner: line,
  name: line,
  ref: optionalLine,
  writable: orAbsent(z.boolean()),
});

const summarySchema = z.object({
  ...summaryFields,
  created_at: z.iso.datetime(),
  model: line,
  program_ref: optionalLine,
  repositories: orAbsent(z.array(repositorySchema)),
});

const recordSchema = z.extend(summarySchema, {
  ...outcomeFields,
  has_patch: falseIfAbsent,
  session_files: orAbsent(filePaths),
});

const pageSchema = z.object({ runs: z.array(summarySchema), next_before: z.nullish(z.string()) });

export type RunSummary = z.infer<typeof summarySchema> & { cancelled?: true };
export type RunRecord = z.infer<typeof recordSchema> & { cancelled?: true };

function flagCancelled<Run extends RunSummary>(run: Run): Run {
  const wasCancelled = CANCELLED.includes(run.status) || run.error === STOPPED_BY_USER;
  return wasCancelled ? { ...run, cancelled: true } : run;
}

export function hasEnded({ status }: RunRecord): boolean {
  return ENDED.includes(status);
}

export async function listRuns(
  client: Client,
  limit: number,
  before?: string,
): Promise<{ runs: RunSummary[]; nextBefore: string | null }> {
  const request = { kind: "listing", path: ["runs"], query: { limit, before } } as const;
  const { runs, next_before } = await client.json(request, pageSchema);
  return {
    runs: runs.map((run) => ({ ...flagCancelled(run), error: undefined })),
    nextBefore: next_before || null,
  };
}

export async function readRecord(client: Client, runId: string): Promise<RunRecord> {
  const resource = { kind: "run", id: runId };
  const record = await client.json({ path: ["runs", runId], resource }, recordSchema);
  if (record.run_id !== runId) throw protocolError(`The record of ${runId} is another run's.`);
  return { ...flagCancelled(record), error: maskError(record.error, client.env) };
}

export function findRecord(client: Client, runId: string): Promise<RunRecord | undefined> {
  return readRecord(client, runId).catch((error) => {
    if (!isRefusal(error, 404)) throw error;
    return undefined;
  });
}

const moment = z.union([line, z.number()]);

const detailSchema = z.object({
  label: line,
  text,
  format: z.enum(["text", "diff"]),
  truncated: orAbsent(z.boolean()),
});

function event<const Type extends string, Shape extends z.core.$ZodShape>(
  type: Type,
  shape: Shape,
): z.ZodMiniObject<{ type: z.ZodMiniLiteral<Type>; data: z.ZodMiniObject<Shape> }> {
  return z.object({ type: z.literal(type), data: z.object(shape) });
}

const progressSchema = z.discriminatedUnion("type", [
  event("status", {
    status: line,
    message: optionalLine,
    controls: orAbsent(z.object({ steer: z.boolean(), stop: z.boolean() })),
  }),
  event("text_chunk", { text }),
  event("agent_activity", {
    kind: line,
    message: optionalLine,
    target: optionalLine,
    tool: optionalLine,
    input_id: optionalLine,
    agent: optionalLine,
    turn: orAbsent(z.int()),
    outcome: orAbsent(z.enum(["success", "error", "cancelled"])),
    details: orAbsent(
      z.array(detailSchema).check(z.overwrite((all) => all.slice(0, MOST_DETAILS))),
    ),
  }),
  event("browser_live_view_changed", {
    status: z.enum(["live", "ended"]),
    started_at: moment,
    ended_at: orAbsent(moment),
  }),
  event("error", { message: text }),
]);

const commitSchema = z.object({
  type: z.literal("commit"),
  provider: z.literal("github"),
  repository: line,
  branch: line,
  source_commit_sha: line,
  commit_sha: line,
  changed_files: z.union([z.int(), z.array(line)]),
  url: line,
});

const finishedRunSchema = z.object({
  ...summaryFields,
  ...outcomeFields,
  cancelled: falseIfAbsent,
  response: orAbsent(text),
  output: orAbsent(commitSchema),
});

const headSchema = z.object({
  type: orAbsent(z.string()),
  sequence: orAbsent(z.int().check(z.gte(0))),
  at: orAbsent(moment),
  run_id: orAbsent(shaped(RUN_ID)),
});

export type FinishedRun = z.infer<typeof finishedRunSchema>;

type ProgressUpdate =
  | z.infer<typeof progressSchema>
  | { type: "history_truncated"; data: { message?: string } }
  | { type: "unrecognized"; data: { name: string } };

interface Head {
  sequence: number;
  at: string | number | null;
  runId?: string;
}

export type ProgressEvent = Head & ProgressUpdate;
type RunEvent = ProgressEvent | (Head & { type: "run_complete"; data: FinishedRun });

function readProgress(type: string, data: unknown, env: Environment): ProgressUpdate {
  const known = progressSchema.safeParse({ type, data }).data;
  if (!known) {
    const name = line.parse(type).slice(0, LONGEST_NAME).toWellFormed();
    return { type: "unrecognized", data: { name } };
  }
  if (known.type === "error") {
    return { type: "error", data: { message: maskError(known.data.message, env) ?? "" } };
  }
  if (known.type === "status" && known.data.status === "history_truncated") {
    return { type: "history_truncated", data: { message: known.data.message } };
  }
  return known;
}

export function readEvent(message: EventSourceMessage, env: Environment): RunEvent {
  const data = parseJson(message.data);
  const stated = conform("An event", data, headSchema);
  const numericId = /^\d{1,15}$/.test(message.id ?? "") ? Number(message.id) : undefined;
  const sequence = stated.sequence ?? numericId;
  if (sequence === undefined) throw protocolError("An event has no sequence number.");

  const head = { sequence, at: stated.at ?? null, runId: stated.run_id };
  const named = message.event ?? "message";
  const type = named === "message" ? (stated.type ?? named) : named;
  if (type !== "run_complete") return { ...head, ...readProgress(type, data, env) };
  const run = conform("The run's last event", data, finishedRunSchema);
  return { ...head, type, data: { ...run, error: maskError(run.error, env) } };
}
