// Lists and reads the records that the service keeps of runs that have ended.
import * as z from "zod/mini";
import { RunnerError } from "../contract/errors.ts";
import type { Client } from "./client.ts";
import { isRefusal } from "./refusal.ts";
import { filePaths, maskError, outcomeFields, summaryFields, wasCancelled } from "./run-fields.ts";
import { ifValid, line, protocolError } from "./wire.ts";

const ENDED = ["completed", "error", "failed", "timeout", "cancelled", "canceled"];

const repositorySchema = z.object({
  provider: line,
  owner: line,
  name: line,
  ref: ifValid(line),
  writable: ifValid(z.boolean()),
});

const summarySchema = z.object({
  ...summaryFields,
  created_at: z.iso.datetime(),
  model: line,
  program_ref: ifValid(line),
  repositories: ifValid(z.array(repositorySchema)),
});

const recordSchema = z.extend(summarySchema, {
  ...outcomeFields,
  has_patch: z.prefault(z.catch(z.boolean(), false), false),
  session_files: ifValid(filePaths),
});

const pageSchema = z.object({
  runs: z.array(summarySchema),
  next_before: z.nullish(z.string()),
});

export type RunSummary = z.infer<typeof summarySchema> & { cancelled?: true };
export type RunRecord = z.infer<typeof recordSchema> & { cancelled?: true };

export interface RunPage {
  runs: RunSummary[];
  nextBefore: string | null;
}

function markCancelled<Run extends RunSummary>(run: Run): Run {
  return wasCancelled(run) ? { ...run, cancelled: true } : run;
}

export function hasEnded({ status }: RunRecord): boolean {
  return ENDED.includes(status);
}

export async function listRuns(client: Client, limit: number, before?: string): Promise<RunPage> {
  const { runs, next_before } = await client.json(
    { kind: "listing", path: ["runs"], query: { limit, before } },
    pageSchema,
  );
  return {
    runs: runs.map((run) => ({ ...markCancelled(run), error: undefined })),
    nextBefore: next_before || null,
  };
}

export async function findLatestRunId(client: Client): Promise<string> {
  const [latest] = (await listRuns(client, 1)).runs;
  if (latest) return latest.run_id;
  throw new RunnerError("SERVICE_RESOURCE_NOT_FOUND", {
    reason: "No run of this account has ended yet.",
    resource: { kind: "run", id: "latest" },
    action: "Name a run by its id, or start one with `prose cli run submit`.",
  });
}

export async function readRecord(client: Client, runId: string): Promise<RunRecord> {
  const record = await client.json(
    { kind: "control", path: ["runs", runId], resource: { kind: "run", id: runId } },
    recordSchema,
  );
  if (record.run_id !== runId) throw protocolError(`The record of ${runId} is another run's.`);
  return { ...markCancelled(record), error: maskError(record.error, client.env) };
}

export async function findRecord(client: Client, runId: string): Promise<RunRecord | undefined> {
  try {
    return await readRecord(client, runId);
  } catch (error) {
    if (isRefusal(error, 404)) return undefined;
    throw error;
  }
}
